// Near-identical models flip together, so a flipped label is seldom a finding yet. They differ
// only in a thin shell around their decision boundary. These searches find the shell and walk it.
#pragma once

#include "mutators/lineage.h"

namespace dxp {

// `victim` keeps its label at `near`, and has lost it or nearly so at `far`. Returns whether a
// finding was made.
Task<bool> Separate(Lineage& lineage, int victim, Point near, Point far);

}  // namespace dxp
