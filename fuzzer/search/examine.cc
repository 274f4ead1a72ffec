#include "fuzzer/search/examine.h"

namespace dxp {

Examined Examine(const Harness& harness, const Request& request, bool spares_graphs) {
  Examined examined;
  for (const auto& model : harness.models) {
    const bool spared =
        spares_graphs && model->info().scored_by_runtime && !model->info().on_lane_kernels;
    examined.push_back(spared ? model->Run({request.inputs}) : model->Run(request));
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
