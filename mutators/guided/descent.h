// Lowers one model's lead until its label flips, and then looks for a finding nearby.
#pragma once

#include "mutators/core/mutator.h"

namespace dxp::inline guided {

struct Descent {
  int victim = 0;
  // The class to raise, by its rank at the start: 1 is the runner-up. With 0 it is whichever is
  // nearest at each step.
  int rank = 0;
  int steps = 1;
  float scatter = 0;  // Noise on the start, in full steps.
  // It gives up once the lead is this many times what the gradient promises within the budget.
  float patience = 1;
};

Task<Result> Descend(Lineage& lineage, const NeuronProfile& neuron_profile, Descent plan);

}  // namespace dxp::inline guided
