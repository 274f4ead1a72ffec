// Follows a log that another process appends to, and never changes it.
#pragma once

#include "corpus/files.h"

namespace dxp {

class Tail {
 public:
  // The whole lines that the file has gained. If it has shrunk, they are all its lines again.
  std::vector<std::string> Read(const Path& file);

 private:
  size_t offset_ = 0;
};

}  // namespace dxp
