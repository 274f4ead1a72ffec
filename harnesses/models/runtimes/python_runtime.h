// The user's own runtimes, which the Python package drives: OpenVINO, LiteRT, PyTorch, the
// providers of ONNX Runtime, and models in a Python process. The file still gives our graph.
#pragma once

#include "harnesses/models/graph/runtime.h"

namespace dxp::inline runtimes {

// `bytes` are those of the model's file, if it has one.
bool RunsInPython(const ModelSpec& spec, std::string_view bytes);
ImportedModel ImportInPython(const ModelSpec& spec, std::string&& bytes);

}  // namespace dxp::inline runtimes
