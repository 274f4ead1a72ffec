#include "fuzzer/search/costs.h"

namespace dxp {
namespace {

// Overheads, in multiply-adds: of a call into a runtime or LibTorch, and of handling a value.
constexpr double kCall = 4e6;
constexpr double kValue = 400;

}  // namespace

Costs EstimateCosts(const Harness& harness) {
  double largest = 0;
  for (const auto& model : harness.models) largest = std::max(largest, model->info().cost);
  const double handling = kValue * harness.space.size();
  Costs costs{.judge = handling};
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    const double work = info.white_box() ? info.cost : largest;
    const double graph =
        !info.white_box() ? 0 : work + (info.on_lane_kernels ? 0 : std::min(3 * work, kCall));
    const double runtime = info.scored_by_runtime ? work + kCall : 0;
    costs.score.push_back(handling + (info.scored_by_runtime ? runtime : graph));
    costs.slope.push_back(handling + (2 * graph) + runtime);
    costs.judge += graph + runtime;
  }
  const double unit = costs.judge / harness.models.size();
  for (double& cost : costs.score) cost /= unit;
  for (double& cost : costs.slope) cost /= unit;
  costs.judge /= unit;
  return costs;
}

}  // namespace dxp
