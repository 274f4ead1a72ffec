// What a call of an ONNX model takes and gives, in whichever runtime.
#pragma once

#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/import/onnx/file/prefix.h"
#include "harnesses/models/import/onnx/ports.h"

namespace dxp::inline runtimes {

// Contiguous tensors of the types that the file declares, by name. Those from the seeds are first.
using Feed = std::vector<std::pair<std::string, onnx::Literal>>;

Feed FeedOf(const onnx::Ports& ports, const at::Tensor& input);

// `outputs` are float32, or undefined where they are no tensors, in the file's order.
Returned ReturnedOf(const onnx::Ports& ports, std::vector<at::Tensor> outputs);

using PrefixRunner = std::function<std::vector<at::Tensor>(const onnx::Prefix&)>;

// The first node of a file after which two ways of running it differ, or "" if that cannot be told.
std::string FirstNodeApart(const std::string& path, const onnx::Ports& ports,
                           const PrefixRunner& wrong, const PrefixRunner& right);

}  // namespace dxp::inline runtimes
