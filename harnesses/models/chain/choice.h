#pragma once

#include "harnesses/models/chain/chain_engine.h"
#include "harnesses/models/graph/graph_engine.h"

namespace dxp {

// An engine on the lane kernels, if the graph is a chain and the two agree on the probes. Else
// null.
std::unique_ptr<ChainEngine> TryChain(const GraphEngine& graph, const Preprocessor& preprocessor,
                                      const at::Tensor& probes);

}  // namespace dxp
