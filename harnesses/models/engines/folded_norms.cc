#include "harnesses/models/engines/folded_norms.h"

#include "harnesses/models/graph/affine.h"
#include "harnesses/models/graph/scores.h"
#include "harnesses/models/graph/vector_layers.h"

namespace dxp::inline engines {
namespace {

std::vector<int> CountUses(const GraphEngine& engine) {
  std::vector<int> uses(engine.graph().constants.size());
  for (const Node& node : engine.graph().nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++uses[id];
    }
  }
  ++uses[engine.scores()];
  for (const TappedLayer& layer : engine.layers()) {
    ++uses[layer.before.value];
    ++uses[layer.after.value];
  }
  return uses;
}

bool Folds(const Graph& graph, const Trace& trace, const Node& node, const Node& next) {
  if (!IsVectorLayer(node) || next.role != Role::kNormalization) return false;
  const bool channels_second = node.primitive.kind != Primitive::Kind::kDense ||
                               trace[node.outputs[0]].toTensor().dim() == 2;
  return channels_second && IsAffine(graph, next) && next.inputs[0] == node.outputs[0] &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId id) { return graph.IsConstant(id); });
}

Node Folded(Node node, const Node& norm, const Trace& trace) {
  // One position of the map tells as much as all.
  Trace small = trace;
  const at::Tensor& map = trace[norm.inputs[0]].toTensor();
  if (map.dim() == 4) small[norm.inputs[0]] = map.slice(2, 0, 1).slice(3, 0, 1);
  const Affine affine = ProbeAffine(norm, small);
  const at::Tensor gains = affine.scales[0].flatten();
  const at::Tensor bias = (BiasOf(node, trace, gains.numel()) * gains) + affine.shifts[0].flatten();
  node.kernel = [layer = VectorLayerWithGains(node, gains), bias](const Call& call) {
    return layer({{call.inputs[0], call.inputs[1], bias}});
  };
  node.outputs = {norm.outputs[0]};
  return node;
}

}  // namespace

std::unique_ptr<Engine> FoldNorms(const GraphEngine& engine, const Trace& trace,
                                  std::span<const float> probe) try {
  const at::NoGradGuard no_gradients;
  const Graph& graph = engine.graph();
  const std::vector<int> uses = CountUses(engine);
  std::vector<Node> nodes;
  for (auto node = graph.nodes.begin(); node != graph.nodes.end(); ++node) {
    const bool folds = node + 1 != graph.nodes.end() && Folds(graph, trace, *node, node[1]) &&
                       uses[node->outputs[0]] == 1;
    nodes.push_back(folds ? Folded(*node, node[1], trace) : *node);
    if (folds) ++node;
  }
  if (nodes.size() == graph.nodes.size()) return nullptr;
  auto folded = std::make_unique<GraphEngine>(engine.With(std::move(nodes)));

  // Another order of summing can tip a rounding.
  const at::Tensor expected =
      ToScores(trace[engine.scores()].toTensor().reshape({1, -1}), engine.scores_kind());
  const Matrix actual = folded->Run({.inputs = {probe}, .objectives = {FirstScore()}}).scores;
  if (!Agree(expected[0], at::tensor(actual.data), graph.approximate ? 5e-2 : 1e-4)) return nullptr;
  return folded;
} catch (const Unsupported&) {
  return nullptr;
} catch (const c10::Error&) {
  return nullptr;  // The plain engine names the cause, if it fails too.
}

}  // namespace dxp::inline engines
