#pragma once

// The flags of cli/gate_flags.cc.

#include <string>

namespace dxp {

struct GateOptions {
  std::string gate;
  std::string export_path;
  std::string labels;
};

}  // namespace dxp
