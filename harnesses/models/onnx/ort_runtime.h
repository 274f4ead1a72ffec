#pragma once

#include <memory>

#include "harnesses/models/onnx/ports.h"
#include "harnesses/models/runtime.h"

namespace dxp::onnx {

// Opens the untouched file in ONNX Runtime, on the CPU and on the calling thread. Of the spec's
// options, `opt` is the level of graph optimisation and dotted keys are session config entries.
// If the model `loops`, each run has a time limit.
std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& spec, const Ports& ports, bool loops);

}  // namespace dxp::onnx
