#pragma once

#include "harnesses/models/model.h"

namespace dxp {

// Computes scores, neurons and gradients of a white-box model. Thread-safe.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual Response Run(const Request& request) const = 0;
};

inline float WeightedSum(const Objective& objective, std::span<const float> scores) {
  return std::inner_product(objective.weights.begin(), objective.weights.end(), scores.begin(),
                            0.0F);
}

// The class that a kLead objective is measured against on these scores.
inline int RivalOf(const Objective& objective, std::span<const float> scores) {
  if (objective.rival >= 0) return objective.rival;
  int best = objective.index == 0 ? 1 : 0;
  for (int i = 0; i < std::ssize(scores); ++i) {
    if (i != objective.index && scores[i] > scores[best]) best = i;
  }
  return best;
}

}  // namespace dxp
