// Gradient steps toward a feature that nothing has reached, such as a gap in a neuron's range.
#include <cmath>

#include "mutators/core/moves.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

Task<Result> Approach(Lineage& lineage, Goal goal) {
  constexpr int kSteps = 4;
  const Aim aim{goal.model, {Objective::Kind::kDrive, goal.neuron}};
  // An active neuron's drive is a little more than its value.
  const float wanted = goal.value * (1 + kDriveLeak);
  Point point = co_await lineage.Begin(aim);
  for (int step = 0; step < kSteps; ++step) {
    const Answer slope = co_await lineage.Slope(aim, point);
    const float change = wanted - slope.objective;
    const float sign = change > 0 ? 1 : -1;
    if (std::abs(change) < Reach(lineage.box(), slope.gradient, sign, point)) {
      Shift(lineage.box(), slope.gradient, change, point);
    } else {
      Step(lineage.box(), slope.gradient, sign * 0.7F, point);
    }
  }
  co_return {(co_await lineage.Judge(point)).found};
}

class RangeMutator : public Mutator {
 public:
  explicit RangeMutator(const SearchContext& context) : context_(context) {}

  std::string name() const override { return "range"; }

  std::optional<Job> Plan(Rng& rng) override {
    constexpr int kLooks = 64;
    for (int look = 0; look < kLooks; ++look) {
      const auto feature = static_cast<Feature>(rng.Below(context_.features.size()));
      if (context_.seen.Has(feature)) continue;
      const std::optional<Goal> goal = context_.features.GoalOf(feature);
      if (!goal) continue;
      return Job{ParentFor(*goal, rng), context_.AnyConstraint(rng),
                 [goal = *goal](Lineage& lineage) { return Approach(lineage, goal); }};
    }
    return std::nullopt;
  }

 private:
  // Gaps lie mostly near the ends of a range, and so do the seeds that lead there.
  Parent ParentFor(const Goal& goal, Rng& rng) const {
    const auto& up = context_.neuron_profile.leaders(goal.model, goal.neuron, Push::kUp).best;
    const auto& down = context_.neuron_profile.leaders(goal.model, goal.neuron, Push::kDown).best;
    const auto& leaders = 2 * goal.value > up[0].value - down[0].value ? up : down;
    const auto& leader = leaders[rng.Below(leaders.size())];
    if (leader.value > -INFINITY && rng.Chance(0.5F)) return {leader.seed};
    return context_.corpus.Pick(rng);
  }

  SearchContext context_;
};

}  // namespace

void AddRangeMutator(const SearchContext& context, Mutators& mutators) {
  if (context.features.size() > 0) mutators.push_back(std::make_unique<RangeMutator>(context));
}

}  // namespace dxp::inline guided
