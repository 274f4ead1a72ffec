#include "harnesses/models/onnx/layer_names.h"

#include <ranges>

namespace dxp::onnx {
namespace {

// Cuts off each of the suffixes that is there, in their order.
std::string Without(std::string name, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (name.size() > suffix.size() && name.ends_with(suffix)) {
      name.resize(name.size() - suffix.size());
    }
  }
  return name;
}

// TorchScript's exporter writes "/layer1/layer1.0/conv1/Conv": a numbered child repeats its parent.
std::string FromTorchScope(const std::string& name) {
  const size_t end = name.rfind('/');
  if (end == 0) return name.substr(1);
  std::string module;
  std::string parent;
  for (const auto part : std::string_view(name).substr(1, end - 1) | std::views::split('/')) {
    const std::string child(part.begin(), part.end());
    module += child.starts_with(parent + ".") ? child.substr(parent.size()) : "." + child;
    parent = child;
  }
  return module.empty() ? name : module.substr(1);
}

// TensorFlow writes "model/conv2d/Conv2D", and TFLite joins the nodes that it fused with ";".
// Of those, the bias belongs to the layer itself.
std::string FromTensorFlowScope(const std::string& name) {
  const size_t bias = (name + ";").find("/BiasAdd;");
  const size_t start = bias == std::string::npos ? 0 : name.rfind(';', bias) + 1;
  const std::string first = name.substr(start, name.find(';', start) - start);
  const size_t end = first.rfind('/');
  const std::string last = first.substr(end + 1);
  const bool is_call = !last.empty() && (std::isupper(last[0]) != 0 || last == "depthwise");
  return end != std::string::npos && is_call ? first.substr(0, end) : first;
}

// "fc1.weight" or "fc1_w_0", perhaps renamed by a quantiser or optimiser. Empty if none looks so.
std::string FromWeight(const FileNode& node) {
  for (const std::string& input : node.inputs | std::views::drop(1)) {
    std::string weight = Without(input, {"_DequantizeLinear_Output", "_quantized"});
    constexpr std::string_view kFolded = "ConvBnFusion_W_";
    if (weight.starts_with(kFolded)) weight.erase(0, kFolded.size());
    std::string module = Without(weight, {".weight", "_weight", "/kernel", "_w_0", ".w", "_w"});
    if (module != weight) return module;
  }
  return "";
}

}  // namespace

std::string NameNode(const FileNode& node, Role role, const std::string& caller) {
  const bool layer = role == Role::kConvolution || role == Role::kDense || role == Role::kPool ||
                     role == Role::kSoftmax;
  const std::string given = node.name.empty() ? node.outputs.at(0) : node.name;
  if (!layer) return caller.empty() ? given : caller + "/" + given;
  if (!node.module.empty()) return node.module;
  const std::string name =
      Without(given, {"_QuantizeLinear_Input", "_quantized", "_quant", "_prequant"});
  if (name.starts_with('/')) return FromTorchScope(name);
  if (!caller.empty()) return caller;
  if (node.name.find('/') != std::string::npos) return FromTensorFlowScope(name);
  const bool weighted = role == Role::kConvolution || role == Role::kDense;
  const std::string module = weighted ? FromWeight(node) : "";
  return module.empty() ? name : module;
}

}  // namespace dxp::onnx
