#pragma once

#include "harnesses/domains/region.h"
#include "harnesses/models/piecewise.h"

namespace dxp {

// The point of a box nearest to `from`, in L∞, at which one ReLU has the other sign while those of
// earlier layers keep theirs and max-pools their winners. The box's parameters are the input's
// values. Nothing if there is none, or if the linear program takes too long.
std::optional<Point> NearestFlip(const Piecewise& network, const Box& box, const Point& from,
                                 size_t relu);

}  // namespace dxp
