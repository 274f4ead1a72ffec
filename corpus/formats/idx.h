// MNIST's format: two zero bytes, a type, a rank, then sizes and values, all big-endian.
#pragma once

#include <string>
#include <string_view>

#include "corpus/formats/npy.h"

namespace dxp::inline formats {

bool IsIdx(std::string_view bytes);

// Returns the first `max_rows` rows. Throws an InputError that starts with `name`.
NpyArray DecodeIdx(std::string_view bytes, const std::string& name, size_t max_rows);

}  // namespace dxp::inline formats
