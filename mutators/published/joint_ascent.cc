#include "mutators/published/joint_ascent.h"

#include <numeric>

#include "mutators/core/moves.h"
#include "mutators/published/published.h"

namespace dxp::inline published {
namespace {

void Move(const Lineage& lineage, const Point& gradient, float step, Point& point) {
  const Box& box = lineage.box();
  if (lineage.harness().space.kind != InputKind::kSet) {
    const double squares = std::inner_product(gradient.begin(), gradient.end(), gradient.begin(),
                                              0.0, std::plus(), std::multiplies<double>());
    if (squares > 0)
      Add(box, gradient, step * UnitOf(lineage) / std::sqrt(squares / gradient.size()), point);
    return;
  }
  // A set has no step: it gains the one feature that helps most.
  std::optional<size_t> best;
  for (size_t i = 0; i < point.size(); ++i) {
    if (point[i] < box.high[i] && gradient[i] > (best ? gradient[*best] : 0)) best = i;
  }
  if (best) point[*best] = box.high[*best];
}

Task<Result> AscendJointly(Lineage& lineage, JointAscent plan) {
  const Harness& harness = lineage.harness();
  const Objective score = harness.has_classes()
                              ? Objective{Objective::Kind::kProbability, lineage.label()}
                              : FirstScore();
  std::vector<Aim> aims;
  for (int model = 0; model < std::ssize(harness.models); ++model) {
    if (!harness.models[model]->info().white_box()) continue;
    Objective& objective = aims.emplace_back(model, score).objective;
    objective.weight = model == plan.target ? -plan.lambda1 : 1;
    if (std::optional<Objective>& neuron = plan.neurons[model]) {
      neuron->weight = plan.lambda2;
      objective.plus = &*neuron;
    }
  }

  Point point = co_await lineage.Begin(Aim{plan.target, score, -1});
  for (int step = 0; step < plan.steps; ++step) {
    Point sum(point.size());
    for (const Aim& aim : aims) {
      const Point gradient = (co_await lineage.Slope(aim, point)).gradient;
      std::ranges::transform(sum, gradient, sum.begin(), std::plus());
    }
    const Point before = point;
    Move(lineage, sum, plan.step, point);
    if (point == before) break;
    if ((co_await lineage.Judge(point)).found) co_return {true, 0};
  }
  co_return {};
}

}  // namespace

std::unique_ptr<Mutator> JointMutator(const SearchContext& context, std::string name,
                                      const JointAscent& settings, NeuronChoice choose) {
  const auto plan = [=, seeds = SeedCycle(context),
                     targets = TargetModels(context.tuning, context.harness)](size_t turn,
                                                                              Rng& rng) {
    JointAscent ascent = settings;
    ascent.target = targets[rng.Below(targets.size())];
    for (int model = 0; model < context.models(); ++model)
      ascent.neurons.push_back(choose(context, model, rng));
    return Job{seeds(turn), context.AnyConstraint(rng),
               [ascent](Lineage& lineage) { return AscendJointly(lineage, ascent); }};
  };
  return std::make_unique<PlainMutator>(context, std::move(name), plan);
}

}  // namespace dxp::inline published
