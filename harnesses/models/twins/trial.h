#pragma once

#include "harnesses/models/twins/alignment.h"
#include "harnesses/models/twins/twins.h"

namespace dxp {

// The trial refers to all its arguments.
std::unique_ptr<Trial> MakeTrial(const Side& reference, const Side& suspect,
                                 const std::vector<Link>& links, std::span<const float> input);

}  // namespace dxp
