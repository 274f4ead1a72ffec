#include "harnesses/models/packed/pack.h"

#include "harnesses/models/graph/affine.h"
#include "harnesses/models/packed/packed_layer.h"
#include "harnesses/models/scores.h"

namespace dxp {
namespace {

using Kind = Primitive::Kind;

// Packing holds a layer's weights twice more.
constexpr int64_t kMostWeights = int64_t{1} << 24;

class Packer {
 public:
  Packer(const GraphEngine& engine, const Trace& trace)
      : graph_(engine.graph()), trace_(trace), uses_(trace.size()) {
    for (const Node& node : graph_.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) ++uses_[id];
      }
    }
    ++uses_[engine.scores()];
    for (const TappedLayer& layer : engine.layers()) {
      ++uses_[layer.before.value];
      ++uses_[layer.after.value];
    }
  }

  // Empty if nothing is packed.
  std::vector<Node> Nodes() const {
    std::vector<Node> nodes;
    bool packed = false;
    for (auto node = graph_.nodes.begin(); node != graph_.nodes.end(); ++node) {
      Node& copy = nodes.emplace_back(*node);
      if (!Suits(*node)) continue;
      auto [weight, bias] = WeightsOf(*node);
      if (node + 1 != graph_.nodes.end() && Folds(*node, node[1])) {
        const Affine affine = ProbeAffine(*++node, trace_);
        const auto by_channel = [](const at::Tensor& all) {
          return all[0].reshape({all.size(1), -1}).select(1, 0);
        };
        weight = weight * by_channel(affine.scales).view({-1, 1, 1, 1});
        bias = (bias * by_channel(affine.scales)) + by_channel(affine.shifts);
        copy.outputs = {node->outputs[0]};
      }
      copy.inputs.resize(1);
      copy.kernel = PackedLayer(copy.primitive, weight, bias);
      packed = true;
    }
    return packed ? nodes : std::vector<Node>();
  }

 private:
  bool IsFloats(ValueId id) const {
    return trace_[id].isTensor() && trace_[id].toTensor().scalar_type() == at::kFloat;
  }

  bool Suits(const Node& node) const {
    if (node.primitive.kind != Kind::kConvolution && node.primitive.kind != Kind::kDense)
      return false;
    return IsFloats(node.inputs[0]) && IsFloats(node.inputs[1]) &&
           trace_[node.inputs[1]].toTensor().numel() <= kMostWeights &&
           std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                       [&](ValueId id) { return graph_.IsConstant(id); });
  }

  bool Folds(const Node& node, const Node& next) const {
    const bool channels_second =
        node.primitive.kind == Kind::kConvolution || trace_[node.outputs[0]].toTensor().dim() == 2;
    return channels_second && next.role == Role::kNormalization && IsAffine(graph_, next) &&
           next.inputs[0] == node.outputs[0] && uses_[node.outputs[0]] == 1;
  }

  std::pair<at::Tensor, at::Tensor> WeightsOf(const Node& node) const {
    at::Tensor weight = trace_[node.inputs[1]].toTensor();
    if (node.primitive.kind == Kind::kDense)
      weight = (node.primitive.weight_by_unit ? weight : weight.t()).unsqueeze(2).unsqueeze(3);
    return {weight, BiasOf(node, trace_, weight.size(0))};
  }

  const Graph& graph_;
  const Trace& trace_;
  std::vector<int> uses_;
};

}  // namespace

std::unique_ptr<Engine> TryPacked(const GraphEngine& engine, const Trace& trace,
                                  std::span<const float> probe) try {
  const at::NoGradGuard no_gradients;
  std::vector<Node> nodes = Packer(engine, trace).Nodes();
  if (nodes.empty()) return nullptr;
  auto packed = std::make_unique<GraphEngine>(engine.With(std::move(nodes)));
  // Another order of summing can tip a rounding. A second row shows any slip in the batch.
  const double tolerance = engine.graph().approximate ? 5e-2 : 1e-4;
  const at::Tensor expected =
      ToScores(trace[engine.scores()].toTensor().reshape({1, -1}), engine.scores_kind());
  const Matrix actual =
      packed->Run({.inputs = {probe, probe}, .objectives = {FirstScore(), FirstScore()}}).scores;
  if (!Agree(expected.repeat({1, 2})[0], at::tensor(actual.data), tolerance)) return nullptr;
  return packed;
} catch (const Unsupported&) {
  return nullptr;  // Some node cannot take a map with its channels last.
}

}  // namespace dxp
