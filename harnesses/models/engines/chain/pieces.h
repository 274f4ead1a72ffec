#pragma once

#include "harnesses/models/engines/chain/chain.h"
#include "harnesses/models/api/piecewise.h"

namespace dxp {

// Null if the chain rounds, or has no ReLU. The chain must outlive the result.
std::unique_ptr<Piecewise> PiecesOf(const Chain& chain);

}  // namespace dxp
