// Files of which each process of a campaign keeps its own, and reads the others'.
#pragma once

#include <optional>

#include "corpus/error.h"
#include "corpus/files.h"
#include "corpus/json.h"

namespace dxp {

// The files whose paths are `stem`, then a lease's suffix, then `ending`. Sorted.
std::vector<Path> FilesOfShards(const Path& stem, std::string_view ending = "");

// Hands a JSON file to `take`, and returns whether it did. A damaged file gets a warning, as does
// one on which `take` throws. One whose version is past `version` throws an InputError.
bool ReadState(const Path& file, int version, const Messages& messages,
               const std::function<void(const Json&)>& take);

}  // namespace dxp
