#pragma once

// Runs convolutions and dense layers on the vector kernels, forward and back to their input.
// Through LibTorch, oneDNN would reorder all weights at each call, and MKL is slow on AMD.

#include "harnesses/models/graph/graph.h"

namespace dxp::inline graph {

// Whether the node's primitive is such a layer.
bool IsVectorLayer(const Node& node);

// Gives those nodes kernels that compute the same, with the channels of their results last. Calls
// that the vector kernels do not suit, such as those on a GPU, go to the kernel that the node had.
void UseVectorLayers(Graph& graph);

// The kernel for such a node whose weights are to be multiplied by `gains`, one for each unit. It
// throws on a call that does not suit it.
Kernel VectorLayerWithGains(const Node& node, const at::Tensor& gains);

}  // namespace dxp::inline graph
