// Pushes one neuron as far as the region allows. Faults that no margin search finds lie there:
// behind neurons that never fire, and beyond the ranges that a conversion was calibrated for.
#pragma once

#include "mutators/mutator.h"

namespace dxp {

// The result's value is the furthest that `aim.sign` times the objective got.
Task<Result> Ascend(Lineage& lineage, const Survey& survey, Aim aim, int steps, float scatter);

}  // namespace dxp
