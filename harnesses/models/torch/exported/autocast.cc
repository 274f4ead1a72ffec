#include "harnesses/models/torch/exported/autocast.h"

#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>

namespace dxp::pytorch {
namespace {

// Turns autocast on for one kind of device in this thread. Its cache of cast weights stays off,
// since it would keep every input that needs a gradient.
class AutocastGuard {
 public:
  AutocastGuard(at::DeviceType device, at::ScalarType type)
      : device_(device),
        enabled_(at::autocast::is_autocast_enabled(device)),
        cached_(at::autocast::is_autocast_cache_enabled()),
        type_(at::autocast::get_autocast_dtype(device)) {
    Set(true, false, type);
  }
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;
  ~AutocastGuard() { Set(enabled_, cached_, type_); }

 private:
  void Set(bool enabled, bool cached, at::ScalarType type) const {
    at::autocast::set_autocast_enabled(device_, enabled);
    at::autocast::set_autocast_cache_enabled(cached);
    at::autocast::set_autocast_dtype(device_, type);
  }

  at::DeviceType device_;
  bool enabled_;
  bool cached_;
  at::ScalarType type_;
};

bool GivesFloat32(const Json& node, const Json& graph) {
  const Json& outputs = node.at("outputs");
  if (outputs.empty() || !outputs[0].contains("as_tensor")) return false;
  const std::string name = outputs[0].at("as_tensor").at("name");
  return ReadType(graph.at("tensor_values").at(name).at("dtype")) == at::kFloat;
}

}  // namespace

std::optional<Autocast> ReadAutocast(const Json& inputs, const std::optional<Autocast>& around) {
  const auto argument = [&](size_t at) -> const Json& { return inputs.at(at).at("arg"); };
  const std::string device = argument(0).at("as_string");
  const Json& tensors = argument(4).at("as_graph").at("graph").at("tensor_values");
  const auto is_there = [&](const Json& tensor) {
    return tensor.at("device").at("type") == device;
  };
  if (std::none_of(tensors.begin(), tensors.end(), is_there)) return around;
  if (!argument(2).at("as_bool").get<bool>()) return std::nullopt;
  const bool for_cpu = device == "cpu";
  if (!argument(1).contains("as_scalar_type"))
    return Autocast{for_cpu ? at::kBFloat16 : at::kHalf, for_cpu};
  return Autocast{ReadType(argument(1).at("as_scalar_type")), for_cpu};
}

Operator UnderAutocast(Operator op, const Autocast& autocast, const Json& node, const Json& graph) {
  // A GPU keeps more operators in float32 than the CPU does, such as exp, sum and softmax, which
  // would overflow here and not there. The file says which ones gave float32.
  if (!autocast.for_cpu && GivesFloat32(node, graph)) {
    op.run = [run = op.run](Stack& stack) {
      for (c10::IValue& value : stack) {
        if (value.isTensor() && value.toTensor().defined() &&
            at::isReducedFloatingType(value.toTensor().scalar_type())) {
          value = value.toTensor().to(at::kFloat);
        }
      }
      run(stack);
    };
    return op;
  }
  op.run = [run = op.run, type = autocast.type](Stack& stack) {
    const AutocastGuard on_cpu(at::kCPU, type);
    const AutocastGuard on_gpu(at::kCUDA, type);  // Gradients may be computed there.
    run(stack);
  };
  return op;
}

}  // namespace dxp::pytorch
