#pragma once

#include "corpus/base/error.h"
#include "harnesses/models/graph/graph_engine.h"

namespace dxp::inline engines {

// The graph on a GPU, if that gives the CPU's scores, neurons and gradients for `probe`. It says
// how near they are, or why the model `name` stays on the CPU.
std::unique_ptr<Engine> TryGpu(const GraphEngine& engine, const std::string& device,
                               std::span<const float> probe, const std::string& name,
                               const Messages& messages);

}  // namespace dxp::inline engines
