#include "harnesses/models/engines/set_engine.h"

#include <ATen/ATen.h>

#include "harnesses/models/engines/chain/chain_engine.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/scores.h"

namespace dxp::inline engines {
namespace {

// The dense layer that alone reads the input, perhaps behind nodes that change nothing.
std::optional<size_t> FirstLayer(const Graph& graph) {
  ValueId value = graph.input;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const auto reads = [&](const Node& one) { return std::ranges::count(one.inputs, value) > 0; };
    if (node.inputs.empty() || node.inputs[0] != value ||
        std::ranges::count_if(graph.nodes, reads) > 1)
      break;
    if (node.primitive.kind == Primitive::Kind::kDense) return i;
    if (node.primitive.kind != Primitive::Kind::kFlatten && node.op != "Identity") break;
    value = node.outputs[0];
  }
  return std::nullopt;
}

// The graph whose input is the sums of that layer, before the bias.
Graph Behind(Graph graph, size_t first) {
  graph.nodes.erase(graph.nodes.begin(), graph.nodes.begin() + first);
  Node& node = graph.nodes[0];
  const bool biased = node.inputs.size() > 2 && node.inputs[2] != kNoValue;
  node.inputs = {graph.input, biased ? node.inputs[2] : graph.AddValue(at::zeros({}))};
  node.op = "Add";
  node.primitive = {};
  node.kernel = [](const Call& call) -> std::vector<c10::IValue> {
    return {call.inputs[0].toTensor() + call.inputs[1].toTensor()};
  };
  return graph;
}

template <typename T>
at::Tensor Places(std::span<const T> places) {
  return at::tensor(std::vector<int64_t>(places.begin(), places.end()), at::kLong);
}

Values ToValues(const at::Tensor& row) { return ToMatrix(row.view({1, -1}), 1).data; }

}  // namespace

at::Tensor Densify(std::span<const std::span<const float>> sets, int64_t width) {
  const at::Tensor rows = at::zeros({std::ssize(sets), width}, at::kFloat);
  float* row = rows.data_ptr<float>();
  for (const auto& set : sets) {
    for (const float feature : set) row[static_cast<int64_t>(feature)] = 1;
    row += width;
  }
  return rows;
}

SetEngine::SetEngine(const GraphEngine& whole, const ModelSpec& spec, const at::Tensor& probes,
                     const ModelInfo& info, at::Device device)
    : whole_(whole), width_(probes.size(1)) {
  const Graph& graph = whole.graph();
  const Preprocessing& steps = info.preprocessing;
  const std::optional<size_t> first = FirstLayer(graph);
  if (!first || steps.scale != 1 || !steps.mean.empty() || !steps.std.empty()) return;
  const Node& node = graph.nodes[*first];
  at::Tensor weights = graph.constants[node.inputs[1]]->toTensor();
  if (node.primitive.weight_by_unit) weights = weights.t();
  if (weights.size(0) != width_) return;

  const int64_t units = weights.size(1);
  const at::Tensor sums = probes.mm(weights);
  const Preprocessor as_it_is({}, {.shape = {-1, units}},
                              {.kind = InputKind::kTensor, .shape = {units}});
  auto rest = std::make_unique<GraphEngine>(Behind(graph, *first), as_it_is, sums, spec,
                                            whole.outputs(), GraphEngine::Options{});
  if (rest->layers().size() != whole.layers().size()) return;
  weights_ = weights;
  ranking_weights_ = weights.to(device);
  rest_ = TryChain(*rest, as_it_is, sums);
  if (!rest_) rest_ = std::move(rest);
}

Response SetEngine::Run(const Request& request) const {
  const size_t count = request.inputs.size();
  std::vector<at::Tensor> sums;
  for (size_t row = 0; rest_ && row < count; ++row)
    sums.push_back(weights_.index({Places(request.inputs[row])}).sum(0));
  const at::Tensor rows = rest_ ? at::stack(sums) : Densify(request.inputs, width_);
  Request inner = request;
  for (size_t row = 0; row < count; ++row) {
    inner.inputs[row] = {rows.data_ptr<float>() + (row * rows.size(1)),
                         static_cast<size_t>(rows.size(1))};
  }
  Response response = rest_ ? rest_->Run(inner) : whole_.Run(inner);
  if (request.objectives.empty()) return response;

  Matrix gradients = std::exchange(response.gradients, {});
  const at::Tensor slopes = at::from_blob(gradients.data.data(), rows.sizes());
  std::vector<int64_t> ranking;
  for (size_t row = 0; row < count; ++row) {
    const at::Tensor support =
        Places(request.supports.empty() ? std::span<const int>() : request.supports[row]);
    Values& gradient = response.own_gradients.emplace_back();
    if (support.numel() > 0) {
      gradient = ToValues(rest_ ? weights_.index({support}).mv(slopes[row])
                                : slopes[row].index({support}));
    } else if (rest_) {
      ranking.push_back(row);
    } else {
      gradient = ToValues(slopes[row]);
    }
  }
  if (!ranking.empty()) RankAll(slopes, ranking, response);
  return response;
}

// One pass over the weights serves all these rows. On the CPU it goes in parts, to need little
// memory.
void SetEngine::RankAll(const at::Tensor& slopes, const std::vector<int64_t>& rows,
                        Response& response) const {
  constexpr int64_t kPart = 8192;
  const at::Device device = ranking_weights_.device();
  UseOwnStream(device);
  const at::Tensor chosen = slopes.index({at::tensor(rows)}).to(device);
  for (const int64_t row : rows) response.own_gradients[row].reserve(width_);
  for (const at::Tensor& part : ranking_weights_.split(device.is_cpu() ? kPart : width_)) {
    const Matrix products = ToMatrix(chosen.mm(part.t()), std::ssize(rows));
    for (size_t i = 0; i < rows.size(); ++i) {
      Values& gradient = response.own_gradients[rows[i]];
      gradient.insert(gradient.end(), products[i].begin(), products[i].end());
    }
  }
}

}  // namespace dxp::inline engines
