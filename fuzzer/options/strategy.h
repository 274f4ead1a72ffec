#pragma once

// The flags of cli/strategy_flags.cc.

#include "mutators/core/mutator.h"

namespace dxp {

struct StrategyOptions : Tuning {
  int tknc_k = 3;
  bool ann = false;  // Whether -coverage names it. It is no criterion with features.
  double ann_threshold = 1;
  bool coverage_given = false;
  std::string neurons = "channels";
  std::optional<double> stop_on_coverage;  // In percent.
};

}  // namespace dxp
