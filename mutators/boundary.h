// Near-identical models flip together, so a flipped label is seldom a finding yet. They differ
// only in a thin shell around their decision boundary. These searches find the shell and walk it.
#pragma once

#include "mutators/lineage.h"

namespace dxp {

// What the caller has seen already.
struct Known {
  float near = NAN;  // The victim's lead at each point.
  float far = NAN;
  float gap = INFINITY;  // How far any other model's lead may lie from the victim's.
};

// `victim` keeps its label at `near`, and has lost it or nearly so at `far`. Returns whether a
// finding was made.
Task<bool> Separate(Lineage& lineage, int victim, Point near, Point far, Known known = {});

}  // namespace dxp
