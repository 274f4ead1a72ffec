#pragma once

#include "harnesses/models/graph/graph.h"

namespace dxp::onnx {

// CNTK, tf2onnx and PyTorch on sequences write a layer's bias as an Add of its own. This moves it
// into the convolution or product, which saves a pass and makes the layer one primitive.
void FuseBiases(Graph& graph);

}  // namespace dxp::onnx
