#pragma once

// Reads the numbers out of nodes that are linear, for engines with kernels of their own.

#include "harnesses/models/graph/executor.h"

namespace dxp::inline graph {

// Whether a node is a batch normalisation, or arithmetic with a constant.
bool IsAffine(const Graph& graph, const Node& node);

// For each value of such a node's output.
struct Affine {
  at::Tensor scales;
  at::Tensor shifts;
};

Affine ProbeAffine(const Node& node, const Trace& trace);

// That of a convolution or dense primitive; zeros if it has none.
at::Tensor BiasOf(const Node& node, const Trace& trace, int64_t units);

}  // namespace dxp::inline graph
