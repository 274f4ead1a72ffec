#pragma once

// The flags of cli/gate_flags.cc.

#include <optional>
#include <string>
#include <vector>

namespace dxp {

struct GateOptions {
  std::string gate;
  std::string gate_new;
  std::string gate_accept;
  std::string gate_fail = "all";
  double gate_margin = 0;
  std::optional<double> gate_max_split;  // In percent.
  std::string gate_json;
  std::string gate_junit;

  std::string export_path;
  std::vector<std::string> labels;
  std::vector<std::string> label_names;

  std::string completion;
  bool man_page = false;
};

}  // namespace dxp
