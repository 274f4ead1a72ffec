#pragma once

#include <memory>
#include "harnesses/models/import/onnx/ports.h"
#include "harnesses/models/graph/runtime.h"
#include <string_view>

namespace dxp::onnx {

// Opens the untouched file in ONNX Runtime, on the CPU and on the calling thread. Of the spec's
// options, `opt` is the level of graph optimisation and dotted keys are session config entries.
// If the model `loops`, each run has a time limit.
std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& spec, const Ports& ports, bool loops);

// Opens an ONNX model in ONNX Runtime, and lowers it to our graph unless it needs something that
// we lack. Throws an InputError if the file is damaged or beyond the limits, or `spec` does not
// fit.
ImportedModel ImportOnnx(const ModelSpec& spec, std::string&& bytes);

}  // namespace dxp::onnx
