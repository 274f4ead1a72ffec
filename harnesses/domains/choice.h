#pragma once

#include "harnesses/harness.h"

namespace dxp {

// The constraints on images or tensors: those that the user names, or else the one that suits the
// input. The harness needs only its space and its models. Throws an InputError.
std::vector<std::unique_ptr<Constraint>> ChooseConstraints(const HarnessSpec& spec,
                                                           const Harness& harness,
                                                           const std::vector<Sample>& samples,
                                                           const Probes& probes,
                                                           const LoadOptions& options);

}  // namespace dxp
