// Gradient steps up whatever the oracle says brings a finding nearer. They serve the oracles for
// which it is not enough to flip a label. Seeds get their first turn nearest first.

#include <numeric>

#include "mutators/core/moves.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

Task<Point> Direction(Lineage& lineage, const Matrix& slopes, const Point& point) {
  Point direction(point.size());
  for (int model = 0; model < static_cast<int>(slopes.rows()); ++model) {
    const bool moves = std::ranges::any_of(slopes[model], [](float slope) { return slope != 0; });
    if (!moves || !lineage.harness().models[model]->info().white_box()) continue;
    const Objective objective{.kind = Objective::Kind::kWeighted, .weights = slopes[model]};
    const Point gradient = (co_await lineage.Slope({model, objective}, point)).gradient;
    std::ranges::transform(direction, gradient, direction.begin(), std::plus());
  }
  co_return direction;
}

// `guide` is a model with gradients, whose first score helps a constraint to choose its place.
// `known` is empty, or the scores at the start.
Task<Result> Press(Lineage& lineage, int guide, int steps, float scatter, Matrix known) {
  const Oracle& oracle = *lineage.harness().oracle;
  Point point =
      co_await lineage.Begin(Aim{guide, FirstScore(), lineage.rng().Chance(0.5F) ? 1.0F : -1.0F});
  const Box& box = lineage.box();
  Jitter(box, scatter, lineage.rng(), point);
  Result result;
  Point momentum;
  for (int step = 0; step <= steps; ++step) {
    Answer answer{.scores = std::exchange(known, {})};
    if (answer.scores.rows() == 0) answer = co_await lineage.Judge(point);
    if (answer.found) co_return {true, 0};
    if (!AllFinite(answer.scores)) break;
    const Pressure pressure = oracle.Press(answer.scores, lineage.reference());
    result.lead = std::min(result.lead, -pressure.nearness);
    if (step == steps || pressure.slopes.data.empty()) break;
    Blend(co_await Direction(lineage, pressure.slopes, point), 1, 0.5F, momentum);
    const float left = 1 - (static_cast<float>(step) / steps);
    Step(box, momentum, std::max(0.125F, 0.75F * left * left), point);
  }
  co_return result;
}

class PressureMutator : public Mutator {
 public:
  PressureMutator(const SearchContext& context, std::vector<int> guides)
      : context_(context), guides_(std::move(guides)), fresh_(context.corpus.Searched()) {
    std::erase_if(fresh_, [&](size_t seed) { return context.corpus.seeds()[seed].searches > 0; });
    std::ranges::stable_sort(fresh_, std::greater(),
                             [&](size_t seed) { return context.corpus.seeds()[seed].distance; });
  }

  std::string name() const override { return "pressure"; }
  double promise() const override { return 1; }

  std::optional<Job> Plan(Rng& rng) override {
    while (!fresh_.empty() && context_.corpus.seeds()[fresh_.back()].findings > 0)
      fresh_.pop_back();
    const bool first = !fresh_.empty();
    const Parent parent = first ? Parent{fresh_.back()} : context_.corpus.Pick(rng);
    if (first) fresh_.pop_back();
    const int guide = guides_[rng.Below(guides_.size())];
    const int steps = first ? 6 : 20;
    const float scatter = first ? 0 : rng.Uniform();
    const Matrix known = first ? context_.neuron_profile.scores(parent.seed) : Matrix();
    return Job{parent, context_.AnyConstraint(rng),
               [=](Lineage& lineage) { return Press(lineage, guide, steps, scatter, known); }};
  }

 private:
  SearchContext context_;
  std::vector<int> guides_;
  std::vector<size_t> fresh_;  // Seeds that have had no turn, the nearest last.
};

}  // namespace

void AddPressureMutator(const SearchContext& context, Mutators& mutators) {
  if (context.harness.by_labels() || context.WhiteBoxes().empty()) return;
  mutators.push_back(std::make_unique<PressureMutator>(context, context.WhiteBoxes()));
}

}  // namespace dxp::inline guided
