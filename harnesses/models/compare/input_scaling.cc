#include "harnesses/models/compare/input_scaling.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <cmath>

#include "harnesses/models/engines/bound_model.h"
#include "harnesses/models/graph/executor.h"

namespace dxp::inline compare {
namespace {

// What the dense layers and convolutions that follow no other are given, as one flat tensor.
at::Tensor FirstLayersInputs(const Graph& graph, const at::Tensor& input) {
  std::vector<std::optional<c10::IValue>> values = graph.constants;
  values[graph.input] = input;
  std::vector<at::Tensor> given{at::empty({0}, at::kDouble)};
  for (const Node& node : graph.nodes) {
    const auto unknown = [&](ValueId id) { return id != kNoValue && !values[id]; };
    if (std::ranges::any_of(node.inputs, unknown)) continue;
    if (node.role == Role::kDense || node.role == Role::kConvolution) {
      for (const ValueId id : node.inputs) {
        if (!graph.IsConstant(id) && values[id]->isTensor())
          given.push_back(values[id]->toTensor().to(at::kCPU, at::kDouble).flatten());
      }
      continue;
    }
    Call call{.device = input.device()};
    for (const ValueId id : node.inputs)
      call.inputs.push_back(id == kNoValue ? c10::IValue() : *values[id]);
    const std::vector<c10::IValue> results = RunNode(node, call);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoValue) values[node.outputs[i]] = results[i];
    }
  }
  return at::cat(given);
}

}  // namespace

std::optional<Scaling> FindInputScaling(const Model& model, std::span<const float> probe,
                                        int64_t place, double step) try {
  const auto* bound = dynamic_cast<const BoundModel*>(&model);
  if (bound == nullptr || bound->graph() == nullptr) return std::nullopt;
  const at::NoGradGuard no_gradients;
  const at::Tensor input = bound->GraphInput(probe).contiguous();
  const auto with = [&](double value, double others) {
    const at::Tensor changed = input + others;
    changed.view(-1)[place] = value;
    return FirstLayersInputs(bound->graph()->graph(), changed);
  };
  const at::Tensor at_zero = with(0, 0);
  const at::Tensor at_step = with(step, 0);
  // The other values move too, which shows a scaler apart from a normalisation over the input.
  const at::Tensor elsewhere = with(-2 * step, 0.25);
  if (at_step.numel() != at_zero.numel() || elsewhere.numel() != at_zero.numel())
    return std::nullopt;
  const at::Tensor moved = (at_step != at_zero).nonzero();
  if (moved.numel() == 0) return std::nullopt;
  const auto first = moved[0].item<int64_t>();
  const auto offset = at_zero[first].item<double>();
  const double rise = at_step[first].item<double>() - offset;
  const double error = elsewhere[first].item<double>() - (offset - (2 * rise));
  if (!(std::abs(error) < 0.01 * std::abs(rise))) return std::nullopt;
  return Scaling{rise / step, offset};
} catch (const Unsupported&) {
  // A node that fails on a made-up value, such as an index, is no scaler.
  return std::nullopt;
}

}  // namespace dxp::inline compare
