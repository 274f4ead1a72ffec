#include "harnesses/models/onnx/passes/bias_fusion.h"

#include <ATen/ATen.h>

namespace dxp::onnx {
namespace {

// Whether adding `addend` to the output of `linear` adds one number to each unit.
bool IsBias(const Graph& graph, const Node& linear, const at::Tensor& addend) {
  if (linear.inputs.size() != 2 || !graph.IsConstant(linear.inputs[1])) return false;
  const at::Tensor& weight = graph.constants[linear.inputs[1]]->toTensor();
  if (addend.scalar_type() != weight.scalar_type()) return false;
  const auto is = [&](at::IntArrayRef shape) { return addend.sizes() == shape; };
  if (linear.primitive.kind == Primitive::Kind::kConvolution) {
    return is({weight.size(0), 1, 1}) || is({1, weight.size(0), 1, 1});
  }
  if (linear.primitive.kind != Primitive::Kind::kDense) return false;
  const int64_t units = weight.size(linear.primitive.weight_by_unit ? 0 : 1);
  return is({units}) || is({1, units});
}

}  // namespace

void FuseBiases(Graph& graph) {
  std::vector<int> uses(graph.constants.size());
  std::vector<Node*> makers(uses.size());
  ++uses[graph.output];
  for (Node& node : graph.nodes) {
    makers[node.outputs[0]] = &node;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++uses[id];
    }
  }
  for (Node& add : graph.nodes) {
    if (add.op != "Add" || add.inputs.size() != 2) continue;
    const size_t side = graph.IsConstant(add.inputs[0]) ? 1 : 0;
    const ValueId sum = add.inputs[side];
    const ValueId addend = add.inputs[1 - side];
    if (sum == kNoValue || addend == kNoValue || !graph.IsConstant(addend)) continue;
    Node* linear = makers[sum];
    const at::Tensor bias = graph.constants[addend]->toTensor();
    if (linear == nullptr || uses[sum] != 1 || !IsBias(graph, *linear, bias)) continue;
    linear->inputs.push_back(graph.AddValue(bias.flatten()));
    linear->outputs = std::exchange(add.outputs, {});
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace dxp::onnx
