#pragma once

#include <memory>

#include "harnesses/models/runtime.h"
#include "harnesses/models/spec.h"

namespace dxp::onnx {

// Opens the untouched file in ONNX Runtime, on the CPU and on the calling thread.
std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& spec, const Port& input, const Port& output);

}  // namespace dxp::onnx
