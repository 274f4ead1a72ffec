#pragma once

#include "harnesses/finding.h"

namespace dxp {

// How much each parameter at `point` helps the finding to hold. The models nearest to losing their
// label count most, each by a little chance. Empty if no model gives a gradient.
Point HelpfulSlopes(const Harness& harness, const Region& region, const Point& point,
                    const Finding& finding, const Reference& seed, Rng& rng);

}  // namespace dxp
