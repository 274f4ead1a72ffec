// The mutators of -strategy=auto.
#pragma once

#include "mutators/core/mutator.h"

namespace dxp::inline guided {

// Each adds the mutators of its kind that suit the context, which may be none.
void AddMarginMutators(const SearchContext& context, Mutators& mutators);
void AddExploreMutator(const SearchContext& context, Mutators& mutators);
void AddPressureMutator(const SearchContext& context, Mutators& mutators);
void AddNeuronMutator(const SearchContext& context, Mutators& mutators);
void AddLayerMutator(const SearchContext& context, Mutators& mutators);
void AddRangeMutator(const SearchContext& context, Mutators& mutators);
void AddColumnMutator(const SearchContext& context, Mutators& mutators);
void AddEditMutator(const SearchContext& context, Mutators& mutators);
void AddRandomMutator(const SearchContext& context, Mutators& mutators);

}  // namespace dxp::inline guided
