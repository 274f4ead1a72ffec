#pragma once

// Near-identical models flip together, so a finding lies in a thin sheet along their boundary.

#include "mutators/lineage.h"

namespace dxp {

// Two models on one pair of classes. The pivot is steered to just past the margin on one side of
// the boundary, while the other is coaxed to the far side.
struct Pair {
  Aim pivot;
  Aim other;
  float gap = 0;  // The pivot's lead less the other's.

  float Lead(std::span<const float> scores) const {
    return scores[pivot.objective.index] - scores[pivot.objective.rival];
  }
};

// Moves along the boundary from a point near it. Returns whether it came to a finding.
Task<bool> Walk(Lineage& lineage, Pair pair, Point point);

}  // namespace dxp
