#include "harnesses/models/engines/chain/chain_engine.h"

#include <ATen/ATen.h>

#include <cmath>

#include "harnesses/models/graph/scores.h"

namespace dxp::inline engines {

Response ChainEngine::Run(const Request& request) const {
  const size_t total = request.inputs.size();
  const size_t neurons = chain_.layers.empty()
                             ? 0
                             : chain_.layers.back().layer.first + chain_.layers.back().layer.size;
  Response response{.scores = Matrix(total, chain_.buffers[chain_.scores].size())};
  if (request.taps != Taps::kNone) response.neurons = response.scaled = Matrix(total, neurons);
  if (request.taps == Taps::kDetailed) response.drives = response.peaks = response.neurons;
  response.objectives.resize(request.objectives.size());
  if (!request.objectives.empty()) response.gradients = Matrix(total, request.inputs[0].size());

  size_t last = request.taps == Taps::kNone ? chain_.scores : chain_.steps.size();
  for (const Objective& objective : request.objectives)
    last = std::max(last, DeepestBuffer(objective));
  const auto of_scores = [](const Objective& one) {
    return one.of_scores() && one.plus == nullptr;
  };
  Pass pass(chain_, /*fuses=*/std::ranges::all_of(request.objectives, of_scores));
  for (size_t first = 0; first < total; first += lanes_) {
    const Rows rows{first, std::min(lanes_, total - first)};
    pass.Forward(std::span(request.inputs).subspan(first, rows.count), last);
    for (size_t lane = 0; lane < rows.count; ++lane) {
      const std::span<float> scores = response.scores[first + lane];
      for (size_t i = 0; i < scores.size(); ++i)
        scores[i] = pass.values(chain_.scores)[(i * lanes_) + lane];
    }
    if (request.taps != Taps::kNone)
      ReadTaps(pass, rows, request.taps == Taps::kDetailed, response);
    if (!request.objectives.empty()) Differentiate(pass, rows, request, response);
  }
  return response;
}

void ChainEngine::ReadTaps(Pass& pass, Rows rows, bool detailed, Response& response) const {
  for (const auto& [layer, before, after] : chain_.layers) {
    const float* summary = pass.Summarise(after, layer);
    const auto at = [&](int neuron, int figure, size_t lane) {
      return summary[(((3 * neuron) + figure) * lanes_) + lane];
    };
    for (size_t lane = 0; lane < rows.count; ++lane) {
      float* means = &response.neurons[rows.first + lane][layer.first];
      float* scaled = &response.scaled[rows.first + lane][layer.first];
      float least = INFINITY;
      float most = -INFINITY;
      for (int i = 0; i < layer.size; ++i) {
        means[i] = at(i, 0, lane);
        least = std::min(least, at(i, 1, lane));
        most = std::max(most, at(i, 2, lane));
      }
      if (!(most > least)) continue;
      for (int i = 0; i < layer.size; ++i) scaled[i] = (means[i] - least) / (most - least);
    }
    if (!detailed) continue;
    summary = pass.Summarise(before, layer);
    for (size_t lane = 0; lane < rows.count; ++lane) {
      const size_t row = rows.first + lane;
      for (int i = 0; i < layer.size; ++i) {
        response.drives[row][layer.first + i] =
            response.neurons[row][layer.first + i] + (kDriveLeak * at(i, 0, lane));
        response.peaks[row][layer.first + i] = at(i, 2, lane);
      }
    }
  }
}

const Chain::Taps& ChainEngine::LayerOf(int neuron) const {
  return *std::ranges::partition_point(chain_.layers, [&](const Chain::Taps& one) {
    return one.layer.first + one.layer.size <= neuron;
  });
}

size_t ChainEngine::DeepestBuffer(const Objective& objective) const {
  const size_t own = objective.of_scores() ? chain_.scores : LayerOf(objective.index).after;
  return objective.plus != nullptr ? std::max(own, DeepestBuffer(*objective.plus)) : own;
}

float ChainEngine::Inject(Pass& pass, size_t buffer, size_t lane, const Objective& term) const {
  using Kind = Objective::Kind;
  const float* values = pass.values(buffer) + lane;
  float* slopes = pass.slopes(buffer) + lane;
  const Chain::Taps* taps = term.of_scores() ? nullptr : &LayerOf(term.index);
  if (taps == nullptr || term.kind == Kind::kLargest) {
    if (buffer != (taps == nullptr ? chain_.scores : taps->before)) return 0;
    thread_local std::vector<float> room;
    const size_t size = chain_.buffers[buffer].size();
    room.assign(2 * size, 0);
    for (size_t i = 0; i < size; ++i) room[i] = values[i * lanes_];
    const float value = Weigh(term, nullptr, {room.data(), size}, {&room[size], size});
    for (size_t i = 0; i < size; ++i) slopes[i * lanes_] += room[size + i];
    return value;
  }

  const auto& [layer, before, after] = *taps;
  const size_t begin = (term.index - layer.first) * layer.positions * lanes_;
  const size_t end = begin + (layer.positions * lanes_);
  if (term.kind == Kind::kPeak || term.kind == Kind::kPosition) {
    if (buffer != before) return 0;
    size_t place = begin + (term.detail * lanes_);
    for (size_t i = begin; i < end && term.kind == Kind::kPeak; i += lanes_)
      place = values[i] > values[place] ? i : place;
    slopes[place] += term.weight;
    return term.weight * values[place];
  }
  const float leak = buffer == before && term.kind == Kind::kDrive ? kDriveLeak : 0;
  const float weight = term.weight * ((buffer == after ? 1.0F : 0) + leak) / layer.positions;
  float sum = 0;
  for (size_t i = begin; i < end && weight != 0; i += lanes_) {
    slopes[i] += weight;
    sum += values[i];
  }
  return weight * sum;
}

// The way back starts at the deepest objective of the pass.
void ChainEngine::Differentiate(Pass& pass, Rows rows, const Request& request,
                                Response& response) const {
  const std::span objectives = std::span(request.objectives).subspan(rows.first, rows.count);
  size_t top = 0;
  for (const Objective& objective : objectives) top = std::max(top, DeepestBuffer(objective));
  std::fill_n(pass.slopes(top), pass.floats(top), 0);
  for (size_t buffer = top; buffer > 0; pass.StepBack(buffer--)) {
    for (size_t lane = 0; lane < rows.count; ++lane) {
      const size_t row = rows.first + lane;
      for (const Objective* term = &objectives[lane]; term != nullptr; term = term->plus)
        response.objectives[row] += Inject(pass, buffer, lane, *term);
    }
  }
  pass.ReadGradients(
      {response.gradients[rows.first].data(), rows.count * response.gradients.columns}, rows.count);
}

std::unique_ptr<ChainEngine> TryChain(const GraphEngine& graph, const Preprocessor& preprocessor,
                                      const at::Tensor& probes) {
  Request request{.taps = Taps::kNeurons};
  for (const at::Tensor& probe : probes.unbind())
    request.inputs.emplace_back(probe.data_ptr<float>(), probe.numel());
  std::optional<Chain> chain = PlanChain(graph, preprocessor, request.inputs[0]);
  if (!chain) return nullptr;
  auto engine = std::make_unique<ChainEngine>(std::move(*chain));
  const Response expected = graph.Run(request);
  const Response actual = engine->Run(request);
  // Another order of summing can tip a rounding.
  const double tolerance = graph.graph().approximate ? 5e-2 : 1e-4;
  for (Matrix Response::* field : {&Response::scores, &Response::neurons}) {
    if (!Agree(at::tensor((expected.*field).data), at::tensor((actual.*field).data), tolerance))
      return nullptr;
  }
  return engine;
}

}  // namespace dxp::inline engines
