#pragma once

#include "harnesses/domains/constraint.h"
#include "harnesses/domains/table/leeway.h"

namespace dxp {

// A cell that a lineage may change.
struct OpenCell {
  Leeway leeway;
  Span span;  // Unless it is one-hot.

  // How far it can get from the seed's value.
  double Extent(const Values& root) const {
    const double own = root[leeway.first];
    return std::max(own - span.low, span.high - own);
  }
};

// A number is one parameter, scaled so that 1 is its farthest move. A one-hot column has a vote
// from 0 to 1 for each category; the highest wins if it is above a half, and else the seed's own
// stays.
std::unique_ptr<Region> MakeRowRegion(Origin origin, const std::vector<OpenCell>& cells);

}  // namespace dxp
