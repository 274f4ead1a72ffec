// A strategy is a named set of mutators.
#pragma once

#include "mutators/mutator.h"

namespace dxp {

std::vector<std::string> StrategyNames();

// `name` is one of StrategyNames.
Mutators MakeMutators(const std::string& name, const Scene& scene);

}  // namespace dxp
