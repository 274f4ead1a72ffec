#pragma once

// DeepXplore's search: ascend Σ F_k[c] − λ1·F_j[c] + λ2·Σ neuron over all models with gradients,
// until they differ. F is the probability of the seed's class c, or else the first output.

#include "mutators/core/mutator.h"

namespace dxp::inline published {

struct JointAscent {
  int target = 0;  // The j above.
  float lambda1 = 1;
  float lambda2 = 0;
  float step = 0;  // The root mean square of a step, in the input's own units.
  int steps = 0;
  std::vector<std::optional<Objective>> neurons;  // By model.
};

// With what the user has set in place of a paper's values.
inline JointAscent Tuned(JointAscent plan, const Tuning& tuning) {
  plan.lambda1 = tuning.lambda1.value_or(plan.lambda1);
  plan.lambda2 = tuning.lambda2.value_or(plan.lambda2);
  plan.step = tuning.step.value_or(plan.step);
  if (tuning.steps > 0) plan.steps = tuning.steps;
  return plan;
}

using NeuronChoice = std::optional<Objective> (*)(const SearchContext& context, int model,
                                                  Rng& rng);

// Takes the seeds in turn, each with a target model and a neuron term for every model.
std::unique_ptr<Mutator> JointMutator(const SearchContext& context, std::string name,
                                      const JointAscent& settings, NeuronChoice choose);

}  // namespace dxp::inline published
