#pragma once

// Rough prices of the questions that a search can ask. They are worked out from the models, never
// timed, so that a run repeats.

#include "harnesses/harness.h"

namespace dxp {

// In units in which judging an input costs as much as there are models.
struct Costs {
  std::vector<double> score;  // By model.
  std::vector<double> slope;
  double judge = 0;
};

Costs EstimateCosts(const Harness& harness);

}  // namespace dxp
