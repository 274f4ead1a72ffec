#pragma once

// A strategy is a named set of mutators.

#include "mutators/core/mutator.h"

namespace dxp::inline mutators {

std::vector<std::string> StrategyNames();

// The parts of `auto`, for Tuning::mutators.
std::vector<std::string> MutatorNames();

// Throws an InputError if a strategy cannot work on this harness, or the tuning does not fit.
void CheckStrategy(const std::string& name, const Tuning& tuning, const Harness& harness);

// `name` is one of StrategyNames, and has been checked.
Mutators MakeMutators(const std::string& name, const SearchContext& context);

}  // namespace dxp::inline mutators
