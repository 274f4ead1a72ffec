#pragma once

#include "harnesses/models/graph/graph.h"

namespace dxp {

// The kernel of a convolution or dense primitive with its weights packed once, and with a gradient
// by its input alone. `weight` is output channels x input channels x height x width; a dense
// layer's has a height and width of 1.
Kernel PackedLayer(const Primitive& primitive, const at::Tensor& weight, const at::Tensor& bias);

}  // namespace dxp
