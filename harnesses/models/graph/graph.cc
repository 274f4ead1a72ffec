#include "harnesses/models/graph/graph.h"

#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <ranges>

#include "harnesses/models/graph/executor.h"

namespace dxp::inline graph {
namespace {

// A quantiser has one step for a tensor or for each channel, so most axes need no values of their
// own.
at::Tensor Compact(const at::Tensor& radii) {
  constexpr double kBlur = 1.001;
  at::Tensor few = radii;
  for (int64_t axis = radii.dim() - 1; axis >= 0 && radii.numel() > 0; --axis) {
    const at::Tensor most = few.amax(axis, /*keepdim=*/true);
    if (most.le(few.amin(axis, /*keepdim=*/true) * kBlur).all().item<bool>()) few = most;
  }
  return few.expand_as(radii);
}

void FoldConstants(Graph& graph) {
  const at::NoGradGuard no_gradients;
  std::erase_if(graph.nodes, [&](const Node& node) {
    const auto is_constant = [&](ValueId id) { return graph.IsConstant(id); };
    if (node.random || !std::ranges::all_of(node.inputs, is_constant)) return false;
    Call call;
    for (const ValueId id : node.inputs) {
      call.inputs.push_back(id == kNoValue ? c10::IValue() : *graph.constants[id]);
    }
    std::vector<c10::IValue> results = RunNode(node, call);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoValue) graph.constants[node.outputs[i]] = std::move(results[i]);
    }
    CarryRadii(graph, node);
    return true;
  });
}

}  // namespace

void MarkQuantized(Graph& graph, ValueId id) {
  if (id == kNoValue || !graph.IsConstant(id) || !graph.constants[id]->isTensor()) return;
  graph.radii[id] = at::scalar_tensor(0.5).expand(graph.constants[id]->toTensor().sizes());
}

void CarryRadii(Graph& graph, const Node& node) {
  const auto has_radius = [&](ValueId id) { return graph.radii.contains(id); };
  const bool quantizes = node.unrounded && node.precision == at::kFloat;
  if (!quantizes && std::ranges::none_of(node.inputs, has_radius)) return;
  // Behind a sum, errors cancel or pile up. Such values get a flat share, far above what 8 bits
  // cost.
  constexpr double kShareOfDerived = 0.05;
  const auto is_derived = [&](ValueId id) { return graph.derived.contains(id); };
  if (node.role == Role::kDense || node.role == Role::kConvolution ||
      std::ranges::any_of(node.inputs, is_derived)) {
    for (const ValueId id : node.outputs) {
      if (id == kNoValue || !graph.constants[id]->isTensor()) continue;
      const at::Tensor& values = graph.constants[id]->toTensor();
      if (!values.is_floating_point() || values.numel() == 0) continue;
      graph.derived.insert(id);
      graph.radii[id] = (kShareOfDerived * values.abs().max().to(at::kFloat)).expand_as(values);
    }
    return;
  }
  Call call;
  for (const ValueId id : node.inputs) {
    call.inputs.push_back(id == kNoValue ? c10::IValue() : *graph.constants[id]);
    if (has_radius(id)) call.inputs.back() = call.inputs.back().toTensor() + graph.radii[id];
  }
  const std::vector<c10::IValue> moved = (node.unrounded ? node.unrounded : node.kernel)(call);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId id = node.outputs[i];
    if (id == kNoValue || !moved[i].isTensor() || !moved[i].toTensor().is_floating_point())
      continue;
    graph.radii[id] =
        Compact((moved[i].toTensor().to(at::kFloat) - graph.constants[id]->toTensor()).abs_());
  }
}

void JoinOutputs(Graph& graph, std::vector<ValueId> outputs) {
  graph.output = graph.AddValue();
  graph.nodes.push_back({.name = std::string(kJoinedOutputs),
                         .op = std::string(kJoinedOutputs),
                         .inputs = std::move(outputs),
                         .outputs = {graph.output},
                         .kernel = [](const Call&) { return std::vector<c10::IValue>(1); }});
}

void DropUnused(Graph& graph) {
  std::vector<bool> needed(graph.constants.size());
  needed[graph.output] = true;
  std::vector<Node> kept;
  for (Node& node : std::views::reverse(graph.nodes)) {
    const auto is_needed = [&](ValueId id) { return id != kNoValue && needed[id]; };
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) needed[id] = true;
    }
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  for (size_t id = 0; id < needed.size(); ++id) {
    if (needed[id]) continue;
    graph.constants[id].reset();
    graph.radii.erase(static_cast<ValueId>(id));
  }
}

void Simplify(Graph& graph) {
  DropUnused(graph);
  FoldConstants(graph);
  DropUnused(graph);
}

void MoveWeights(Graph& graph, at::Device device) {
  for (auto& constant : graph.constants) {
    if (!constant || !constant->isTensor() || !constant->toTensor().defined()) continue;
    const at::Tensor tensor = constant->toTensor().detach();
    // Shapes and axes are read on the host.
    const bool is_shape = tensor.scalar_type() == at::kLong && tensor.dim() <= 1;
    constant = is_shape ? tensor : tensor.to(device);
  }
  for (const Node& node : graph.nodes) {
    if (node.role != Role::kConvolution || node.inputs.size() < 2) continue;
    if (node.inputs[1] == kNoValue) continue;
    auto& weight = graph.constants[node.inputs[1]];
    if (weight && weight->isTensor() && weight->toTensor().dim() == 4) {
      weight = weight->toTensor().to(at::MemoryFormat::ChannelsLast);
    }
  }
}

}  // namespace dxp::inline graph
