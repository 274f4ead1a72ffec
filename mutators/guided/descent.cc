#include "mutators/guided/descent.h"

#include <algorithm>
#include <numeric>

#include "mutators/core/moves.h"
#include "mutators/guided/boundary.h"

namespace dxp::inline guided {
namespace {

constexpr float kOvershoot = 3;

// A twin that differs by noise may flip a little before the victim does.
float NearEnough(const NeuronProfile& neuron_profile, int victim, float margin) {
  constexpr float kNoiseOfTwins = 1;
  const float gap = neuron_profile.TwinGap(victim);
  return gap < kNoiseOfTwins ? margin + (2 * gap) : margin;
}

int Rival(std::span<const float> scores, int label, int rank) {
  if (LabelOf(scores) == kNoLabel) return -1;
  std::vector<int> classes(scores.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::erase(classes, label);
  const auto chosen = classes.begin() + ((rank - 1) % std::ssize(classes));
  std::ranges::nth_element(classes, chosen, std::greater(), [&](int one) { return scores[one]; });
  return *chosen;
}

}  // namespace

Task<Result> Descend(Lineage& lineage, const NeuronProfile& neuron_profile, Descent plan) {
  const float margin = lineage.harness().oracle->min_margin();
  Aim aim{plan.victim, {.index = lineage.label()}, -1};
  Point point = co_await lineage.Begin(aim);
  const Box& box = lineage.box();
  if (plan.rank > 0) {
    const Answer start = co_await lineage.Score(plan.victim, point);
    aim.objective.rival = Rival(start.scores[0], lineage.label(), plan.rank);
  }
  if (plan.scatter > 0) Jitter(box, plan.scatter, lineage.rng(), point);

  Result result;
  Point before;  // Both are empty until the first step.
  Point best;
  bool best_is_here = true;
  Point momentum;
  float lead_before = NAN;
  // Where the models are one on every seed, only a hidden fault can part them, and it may be
  // anywhere.
  const float spread = neuron_profile.WidestMeanGap(plan.victim);
  const float gap = spread > margin / 100 ? 3 * spread : INFINITY;
  for (int step = 0; step <= plan.steps; ++step) {
    const bool last = step == plan.steps;
    const Answer answer =
        co_await (last ? lineage.Score(plan.victim, point) : lineage.Slope(aim, point));
    const float lead = LeadOf(answer.scores[0], lineage.label());
    if (!(lead > -margin)) {
      co_return {co_await Separate(lineage, plan.victim, step > 0 ? before : box.rest, point,
                                   {lead_before, lead, gap}),
                 -margin};
    }
    lead_before = lead;
    if (lead < result.lead) {
      result.lead = lead;
      best_is_here = true;
    }
    if (last) break;
    const float promise = Reach(box, answer.gradient, -1, point);
    if (answer.objective >
        plan.patience * promise + NearEnough(neuron_profile, plan.victim, margin)) {
      result.lead = std::min(result.lead, answer.objective - promise);
      break;
    }
    // Long steps find the corner of the box; short ones settle the values that are in doubt.
    const float progress = static_cast<float>(step) / plan.steps;
    if (std::exchange(best_is_here, false)) best = point;
    before = point;
    Blend(answer.gradient, 1, 0.5F, momentum);
    Step(box, momentum, -std::max(0.125F, 1.25F * (1 - progress) * (1 - progress)), point);
    // A step that would fly far past the boundary costs a long way back.
    const float share =
        ((kOvershoot * answer.objective) + 1) / Gain(answer.gradient, point, before);
    if (share > 0 && share < 1) point = Between(box, before, point, share);
  }

  // A black box has no search of its own, and may have flipped where the victim did not.
  const auto hidden = [](const auto& model) { return !model->info().white_box(); };
  if (result.lead < NearEnough(neuron_profile, plan.victim, margin) ||
      std::ranges::any_of(lineage.harness().models, hidden)) {
    result.found = co_await Separate(lineage, plan.victim, box.rest, best_is_here ? point : best);
  }
  co_return result;
}

}  // namespace dxp::inline guided
