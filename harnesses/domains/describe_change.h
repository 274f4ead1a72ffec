#pragma once

// How an input differs from its seed.

#include "corpus/base/input.h"

namespace dxp::inline domains {

// The sum of all changes in the input's own units; for a set, the number of added features, and for
// token ids, that of swaps.
double DistanceFromSeed(const Input& input, const Space& space);

// "brightness +6", "3 pixels, by at most 12", "2 features added"
std::string DescribeChange(const Input& input, const Space& space);

}  // namespace dxp::inline domains
