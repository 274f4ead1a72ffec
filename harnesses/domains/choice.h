#pragma once

#include "harnesses/domains/constraint.h"
#include "harnesses/seeds/seeds.h"

namespace dxp {

// The constraints on images or tensors: those that the user names, or else the one that suits the
// input. Throws an InputError.
std::vector<std::unique_ptr<Constraint>> ChooseConstraints(const HarnessSpec& spec,
                                                           const std::vector<Consumer>& consumers,
                                                           const LoadedSeeds& seeds,
                                                           const Messages& messages);

}  // namespace dxp
