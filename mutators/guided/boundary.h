// Near-identical models flip together, so a flipped label is seldom a finding yet. They differ
// only in a thin shell around their decision boundary. These searches find the shell and walk it.
#pragma once

#include "mutators/core/lineage.h"

namespace dxp::inline guided {

// Near-identical models flip together, so a finding lies in a thin sheet along their boundary.

// Two models on one pair of classes. The pivot is steered to just past the margin on one side of
// the boundary, while the other is coaxed to the far side.
struct ModelGap {
  Aim pivot;
  Aim other;
  float gap = 0;  // The pivot's lead less the other's.

  float Lead(std::span<const float> scores) const {
    return scores[pivot.objective.index] - scores[pivot.objective.rival];
  }
};

// Moves along the boundary from a point near it. Returns whether it came to a finding.
Task<bool> Walk(Lineage& lineage, ModelGap pair, Point point);

// What the caller has seen already.
struct Known {
  float near = NAN;  // The victim's lead at each point.
  float far = NAN;
  float gap = INFINITY;  // How far any other model's lead may lie from the victim's.
};

// `victim` keeps its label at `near`, and has lost it or nearly so at `far`. Returns whether a
// finding was made.
Task<bool> Separate(Lineage& lineage, int victim, Point near, Point far, Known known = {});

}  // namespace dxp::inline guided
