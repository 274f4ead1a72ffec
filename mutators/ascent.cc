#include "mutators/ascent.h"

#include <cmath>

#include "mutators/boundary.h"
#include "mutators/moves.h"

namespace dxp {
namespace {

// If two models' leads lie much further apart than on any seed, returns the one that trails and has
// a gradient.
std::optional<int> Strayed(const Lineage& lineage, const Survey& survey, const Matrix& scores) {
  const auto& models = lineage.harness().models;
  if (!lineage.harness().by_labels()) return std::nullopt;
  for (int low = 0; low < std::ssize(models); ++low) {
    for (int high = 0; high < std::ssize(models); ++high) {
      const float gap =
          LeadOf(scores[high], lineage.label()) - LeadOf(scores[low], lineage.label());
      if (!(gap > (2 * survey.LargestGap(low, high)) + 0.01F)) continue;
      if (models[low]->info().white_box()) return low;
      if (models[high]->info().white_box()) return high;
    }
  }
  return std::nullopt;
}

// A fault shows in the scores, but has not changed a label. This lowers the lead while it holds
// the neuron where the fault is.
Task<bool> Press(Lineage& lineage, const Survey& survey, Aim neuron, int victim, Point point) {
  constexpr int kSteps = 12;
  const Aim lead{victim, {.index = lineage.label()}, -1};
  float weight = 1;  // Of the neuron, against the lead.
  for (int step = 0; step < kSteps; ++step) {
    Point direction;
    Blend((co_await lineage.Slope(lead, point)).gradient, -1, 0, direction);
    Blend((co_await lineage.Slope(neuron, point)).gradient, neuron.sign * weight, 1, direction);
    const Point before = point;
    Step(lineage.box(), direction, 0.4F, point);
    const Answer answer = co_await lineage.Judge(point);
    if (answer.found) co_return true;
    if (LeadOf(answer.scores[victim], lineage.label()) < 0) {
      co_return co_await Separate(lineage, victim, before, point);
    }
    weight *= Strayed(lineage, survey, answer.scores) ? 0.7F : 2.5F;
  }
  co_return false;
}

}  // namespace

Task<Result> Ascend(Lineage& lineage, const Survey& survey, Aim aim, int steps, float scatter) {
  Point point = co_await lineage.Begin(aim);
  const Box& box = lineage.box();
  if (scatter > 0) Jitter(box, scatter, lineage.rng(), point);
  Result result;
  Point momentum;
  std::optional<int> victim;
  for (int step = 0; step < steps; ++step) {
    const Answer slope = co_await lineage.Slope(aim, point);
    const float value = aim.sign * slope.objective;
    result.value = std::max(result.value, value);
    // A neuron of the first layer is at its end after a step or two.
    if (!(Reach(box, slope.gradient, aim.sign, point) > 1e-3F * std::abs(value))) steps = step + 1;
    const float left = 1 - (static_cast<float>(step) / steps);
    Blend(slope.gradient, aim.sign, 0.5F, momentum);
    Step(box, momentum, std::max(0.0625F, 0.9F * left * left), point);

    // Judging costs more than a step, but a fault may lie in a band that the search passes.
    if (step % 3 != 0 && step + 1 < steps) continue;
    const Answer answer = co_await lineage.Judge(point);
    if (answer.found) co_return {true, result.lead, result.value};
    victim = Strayed(lineage, survey, answer.scores);
    result.strayed |= victim.has_value();
  }
  if (victim) result.found = co_await Press(lineage, survey, aim, *victim, std::move(point));
  co_return result;
}

}  // namespace dxp
