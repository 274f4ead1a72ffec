#pragma once

#include "harnesses/models/graph/graph_engine.h"

namespace dxp::inline engines {

// A copy of an engine on the CPU whose convolutions and dense layers run on our kernels, with any
// batch normalisation folded in. Null if it has no such layer, or if the two differ on the probe,
// whose values `trace` holds.
std::unique_ptr<Engine> TryPacked(const GraphEngine& engine, const Trace& trace,
                                  std::span<const float> probe);

}  // namespace dxp::inline engines
