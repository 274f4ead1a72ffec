// The mutators of -strategy=auto.
#pragma once

#include "mutators/core/mutator.h"

namespace dxp {

// Each adds the mutators of its kind that suit the scene, which may be none.
void AddMarginMutators(const Scene& scene, Mutators& mutators);
void AddExploreMutator(const Scene& scene, Mutators& mutators);
void AddPressureMutator(const Scene& scene, Mutators& mutators);
void AddNeuronMutator(const Scene& scene, Mutators& mutators);
void AddRangeMutator(const Scene& scene, Mutators& mutators);
void AddRandomMutator(const Scene& scene, Mutators& mutators);

}  // namespace dxp
