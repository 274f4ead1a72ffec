#pragma once

// The settings of the published methods. Those left out have each paper's value.

#include <optional>
#include <string>
#include <vector>

namespace dxp {

struct Tuning {
  std::optional<double> lambda1;
  std::optional<double> lambda2;
  std::optional<double> step;
  int steps = 0;
  size_t cycles = 0;
  int maxplore_k = 6;
  std::string target_model;
  std::string target_layer;
  std::vector<std::string> mutators;  // Those of the strategy that take part; empty for all.
};

}  // namespace dxp
