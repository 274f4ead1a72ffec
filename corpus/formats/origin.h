// An origin as bytes: one line of JSON with the version, the root's name and hash and the rule;
// then the root's values as a gzipped NPY file. docs/formats.md has the fields.
#pragma once

#include <string>
#include <string_view>

#include "corpus/base/input.h"

namespace dxp::inline formats {

std::string EncodeOrigin(const Origin& origin, const Space& space);

// `size` is the number of values in the file that carried the origin. Throws an InputError that
// starts with `name`.
Origin DecodeOrigin(std::string_view bytes, size_t size, const std::string& name);

}  // namespace dxp::inline formats
