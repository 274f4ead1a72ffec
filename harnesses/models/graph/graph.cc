#include "harnesses/models/graph/graph.h"

#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <ranges>

#include "harnesses/models/graph/executor.h"

namespace dxp::inline graph {
namespace {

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
    if (!needed[id]) graph.constants[id].reset();
  }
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
    return true;
  });
}

}  // namespace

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
