#pragma once

// The flags of cli/process_flags.cc.

#include <cstddef>

namespace dxp {

struct ProcessOptions {
  size_t fork = 0;
  size_t jobs = 0;
  bool merge = false;
  bool status = false;
};

}  // namespace dxp
