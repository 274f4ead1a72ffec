#pragma once

// The flags of cli/process_flags.cc.

#include <cstddef>
#include <string>

namespace dxp {

struct ProcessOptions {
  size_t fork = 0;
  bool ignore_crashes = true;
  bool ignore_timeouts = true;
  bool ignore_ooms = true;
  size_t jobs = 0;
  size_t workers = 0;
  bool merge = false;
  std::string merge_control_file;
  bool status = false;

  size_t processes = 1;  // How many of a supervisor's share the machine, this one included.
};

}  // namespace dxp
