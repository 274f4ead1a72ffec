#pragma once

#include "corpus/base/files.h"

namespace dxp::analysis {

// The name of a hidden file beside another, which is removed in the end.
struct ScratchFile {
  explicit ScratchFile(const Path& beside) : path(TemporaryBeside(beside)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    std::error_code missing;
    std::filesystem::remove(path, missing);
  }

  const Path path;
};

}  // namespace dxp::analysis
