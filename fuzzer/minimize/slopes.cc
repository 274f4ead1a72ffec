#include "fuzzer/minimize/slopes.h"

namespace dxp {

Point HelpfulSlopes(const Harness& harness, const Region& region, const Point& point,
                    const Finding& finding, const Reference& seed, Rng& rng) {
  const Confirmed& confirmed = finding.confirmed;
  if (!AllFinite(confirmed.scores)) return {};
  const Matrix pressure =
      harness.by_labels() ? Matrix() : harness.oracle->Press(confirmed.scores, seed).slopes;
  if (!harness.has_classes() && pressure.rows() == 0) return {};
  Point sum;
  for (size_t model = 0; model < harness.models.size(); ++model) {
    if (!harness.models[model]->info().white_box()) continue;
    Objective objective{.index = confirmed.verdict.labels[model]};
    float weight = 1;
    if (pressure.rows() > 0) {
      objective = {.kind = Objective::Kind::kWeighted, .weights = pressure[model]};
    } else {
      constexpr float kSoftening = 0.3F;
      const float lead = std::max(0.0F, LeadOf(confirmed.scores[model], objective.index));
      weight = rng.Uniform(0.5F, 1) / (kSoftening + lead);
    }
    Request request{
        .inputs = {finding.input.values}, .objectives = {objective}, .graph_will_do = true};
    if (!region.support().empty()) request.supports = {region.support()};
    const Point slopes =
        region.PullBack(point, harness.models[model]->Run(request).TakeGradient(0));
    sum.resize(slopes.size());
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += weight * slopes[i];
  }
  return sum;
}

}  // namespace dxp
