// A segmenter's answer as its users see it.

#pragma once

#include "harnesses/oracles/oracle.h"

namespace dxp::inline oracles {

// The class of each pixel, row by row. Where each class has a mask of its own, it is 1 more than
// the best class that is present, or 0.
std::vector<int> PixelClasses(std::span<const float> scores, const OracleSpec& spec);

}  // namespace dxp::inline oracles
