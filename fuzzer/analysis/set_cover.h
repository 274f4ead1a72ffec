#pragma once

// Few sets that together hold every feature that any of them holds.

#include <functional>

#include "coverage/bitmap.h"

namespace dxp::analysis {

// Each feature once.
using FeaturesOfSet = std::function<std::vector<Feature>(size_t set)>;

// Takes the set that adds most to `seen`, the first of equals, until none adds anything. Then it
// drops those that later ones have made needless, so that none of the result can be left out.
// Features are asked for again and again, and never kept.
std::vector<size_t> Cover(const std::vector<size_t>& sets, const FeaturesOfSet& features_of,
                          Bitmap& seen);

}  // namespace dxp::analysis
