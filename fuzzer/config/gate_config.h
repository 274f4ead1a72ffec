// What the gate compares, and what fails it.
#pragma once

#include <optional>
#include <string>

namespace dxp::config {

struct GateConfig {
  std::string gate;  // The folder of old findings.
  std::string
      gate_fail;  // Empty for all buckets but those that a healthy twin's rounding explains.
  double gate_margin = 0;
  std::optional<double> gate_max_split;  // In percent.
};

}  // namespace dxp::config
