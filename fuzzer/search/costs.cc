#include "fuzzer/search/costs.h"

namespace dxp {
namespace {

// Overheads, in multiply-adds: of a call into a runtime or LibTorch, and of handling a value.
constexpr double kCall = 4e6;
constexpr double kValue = 400;

}  // namespace

Costs EstimateCosts(const Scene& scene) {
  const Harness& harness = scene.harness;
  double largest = 0;
  for (const auto& model : harness.models) largest = std::max(largest, model->info().cost);
  const double handling = kValue * scene.corpus.seeds()[0].root->values.size();
  Costs costs{.judge = handling};
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    const double work = info.white_box() ? info.cost : largest;
    const double graph =
        !info.white_box() ? 0 : work + (info.on_lane_kernels ? 0 : std::min(3 * work, kCall));
    const double runtime = info.scored_by_runtime ? work + kCall : 0;
    const bool faithful =
        info.white_box() && scene.survey.GraphIsFaithful(&model - harness.models.data());
    const bool by_graph = !info.scored_by_runtime || (faithful && info.on_lane_kernels);
    costs.score.push_back({handling + (by_graph ? graph : runtime), by_graph});
    costs.slope.push_back({handling + (2 * graph) + (faithful ? 0 : runtime), faithful});
    costs.judge += graph + runtime;
  }
  const double unit = costs.judge / harness.models.size();
  for (Costs::Way& way : costs.score) way.cost /= unit;
  for (Costs::Way& way : costs.slope) way.cost /= unit;
  costs.judge /= unit;
  return costs;
}

}  // namespace dxp
