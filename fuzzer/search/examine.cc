#include "fuzzer/search/examine.h"

#include <utility>

namespace dxp {
namespace {

// Only the runtimes give every output. Returns each model's scores.
std::vector<Matrix> AskRuntimes(const Harness& harness, const Request& request,
                                Examined& examined) {
  const size_t rows = request.inputs.size();
  std::vector<Matrix> scores(harness.models.size(), Matrix(rows, harness.classes()));
  std::vector<Confirmation> answers(scores.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t model = 0; model < scores.size(); ++model) {
      answers[model] = harness.models[model]->Confirm(request.inputs[row]);
      std::ranges::copy(answers[model].scores, scores[model][row].begin());
    }
    const Confirmed confirmed = harness.Judge(answers);
    examined.other_faults.push_back(confirmed.other.has_value() ||
                                    confirmed.verdict.kind == Verdict::Kind::kError);
  }
  return scores;
}

}  // namespace

Examined Examine(const Harness& harness, const Request& request, bool spares_graphs) {
  Examined examined;
  std::vector<Matrix> known;
  if (!harness.other_outputs.empty()) known = AskRuntimes(harness, request, examined);
  for (size_t i = 0; i < harness.models.size(); ++i) {
    const Model& model = *harness.models[i];
    const ModelInfo& info = model.info();
    const bool spared = spares_graphs && info.scored_by_runtime && !info.on_lane_kernels;
    if (known.empty()) {
      examined.push_back(spared ? model.Run({request.inputs}) : model.Run(request));
      continue;
    }
    Response& response = examined.emplace_back();
    if (!spared && info.white_box()) {
      Request of_graph = request;
      of_graph.graph_will_do = true;
      response = model.Run(of_graph);
    }
    Matrix own = std::exchange(response.scores, std::move(known[i]));
    if (info.scored_by_runtime) response.graph_scores = std::move(own);
  }
  return examined;
}

Matrix ScoresOf(const Examined& examined, size_t row) {
  Matrix scores(examined.size(), examined[0].scores.columns);
  for (size_t model = 0; model < examined.size(); ++model) {
    std::ranges::copy(examined[model].scores[row], scores[model].begin());
  }
  return scores;
}

void FeaturesOf(const Examined& examined, size_t row, const FeatureMap& map,
                std::vector<Feature>& features) {
  features.clear();
  for (int model = 0; model < std::ssize(examined); ++model) {
    const Response& response = examined[model];
    if (response.neurons.columns == 0) continue;
    map.Collect(model, {response.neurons[row], response.scaled[row]}, features);
  }
}

size_t UsualBatch(const Harness& harness, bool on_gpu) {
  // Each row may need a gradient as wide as the input, and all share a pass over the weights.
  if (harness.space.kind == InputKind::kSet) return 16;
  // The cost of a black box is unknown, so the input's size stands in for it.
  constexpr double kCostOfValue = 5e3;
  double cost = kCostOfValue * harness.space.size();
  for (const auto& model : harness.models) cost = std::max(cost, model->info().cost);
  return on_gpu ? std::clamp(1e11 / cost, 4.0, 512.0) : std::clamp(6e8 / cost, 1.0, 64.0);
}

}  // namespace dxp
