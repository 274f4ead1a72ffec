// Reads a model's file into our graph, and opens it in a runtime.
#pragma once

#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/import/onnx/ports.h"

namespace dxp::inline runtimes {

// Throws an InputError, with advice if the file is in a format that no runtime takes.
std::string ReadModel(const std::string& path);

// A torch.export archive or TorchScript.
ImportedModel ImportPyTorch(const ModelSpec& spec, std::string&& bytes);

using OnnxOpener =
    std::function<std::unique_ptr<Runtime>(const ModelSpec&, const onnx::Ports&, bool loops)>;

ImportedModel ImportOnnx(const ModelSpec& spec, std::string&& bytes, const OnnxOpener& open);

}  // namespace dxp::inline runtimes
