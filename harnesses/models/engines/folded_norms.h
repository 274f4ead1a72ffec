#pragma once

#include "harnesses/models/graph/graph_engine.h"

namespace dxp::inline engines {

// A copy of an engine on the vector layers, in which those take over the batch normalisations that
// follow them. Null if there is none, or if the two differ on the probe, whose scores `trace`
// holds. Otherwise its gradient has been tried.
std::unique_ptr<Engine> FoldNorms(const GraphEngine& engine, const Trace& trace,
                                  std::span<const float> probe);

}  // namespace dxp::inline engines
