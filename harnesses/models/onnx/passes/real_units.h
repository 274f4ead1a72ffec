#pragma once

#include "harnesses/models/graph/graph.h"

namespace dxp::onnx {

// Merges each quantisation with the dequantisations that undo it, also across nodes that only
// move or select values. What is left rounds in the model's real units, so a quantised layer's
// neurons compare with its original's, and it takes fewer passes over the data.
void KeepRealUnits(Graph& graph);

}  // namespace dxp::onnx
