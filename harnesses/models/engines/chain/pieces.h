#pragma once

#include "harnesses/models/api/piecewise.h"
#include "harnesses/models/engines/chain/chain.h"

namespace dxp::inline engines {

// Null if the chain rounds, or has no ReLU. The chain must outlive the result.
std::unique_ptr<Piecewise> PiecesOf(const Chain& chain);

}  // namespace dxp::inline engines
