// Files of which each process of a campaign keeps its own, and reads the others'.
#pragma once

#include <optional>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/json.h"

namespace dxp::inline base {

// The files whose paths are `stem`, then a lease's suffix, then `ending`. Sorted.
std::vector<Path> FilesOfShards(const Path& stem, std::string_view ending = "");

// Hands a JSON file to `take`, and returns whether it did. A damaged file gets a warning, as does
// one on which `take` throws. One whose version is past `version` throws an InputError.
bool ReadState(const Path& file, int version, const Messages& messages,
               const std::function<void(const Json&)>& take);

// Follows a log that another process appends to, and never changes it.

class Tail {
 public:
  // The whole lines that the file has gained. If it has shrunk, they are all its lines again.
  std::vector<std::string> Read(const Path& file);

 private:
  size_t offset_ = 0;
};

}  // namespace dxp::inline base
