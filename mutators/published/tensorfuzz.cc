// TensorFuzz (Odena and Goodfellow): Gaussian mutants of the newest entries, and of one at random.

#include <numbers>

#include "mutators/core/moves.h"
#include "mutators/published/published.h"

namespace dxp::inline published {
namespace {

Task<Result> Scatter(Lineage& lineage, std::optional<double> deviation, int mutants) {
  const Point parent = co_await lineage.Begin(std::nullopt);
  const Space& space = lineage.harness().space;
  const double usual = space.codec ? 0.3 : 0.1 * (space.high - space.low);
  Rng& rng = lineage.rng();
  Result result;
  Point noise(parent.size() + 1);
  for (int mutant = 0; mutant < mutants && !result.found; ++mutant) {
    for (size_t i = 0; i < parent.size(); i += 2) {  // Box and Muller's method.
      const float length = std::sqrt(-2 * std::log(1 - rng.Uniform()));
      const float angle = 2 * std::numbers::pi_v<float> * rng.Uniform();
      noise[i] = length * std::cos(angle);
      noise[i + 1] = length * std::sin(angle);
    }
    Point point = parent;
    Add(lineage.box(), noise, deviation.value_or(usual) * UnitOf(lineage), point);
    result.found = (co_await lineage.Judge(point)).found;
  }
  co_return result;
}

}  // namespace

void AddTensorFuzz(const SearchContext& context, Mutators& mutators) {
  const auto plan = [context, seeds = context.corpus.Searched()](size_t turn, Rng& rng) {
    constexpr size_t kParents = 6;
    const std::deque<Parent>& newest = context.corpus.newest();
    Parent parent{seeds[rng.Below(seeds.size())]};
    const std::vector<Entry>& entries = context.corpus.seeds()[parent.seed].entries;
    if (const size_t entry = rng.Below(entries.size() + 1); entry < entries.size())
      parent.entry = entries[entry].input;
    if (turn % kParents < newest.size()) parent = newest[turn % kParents];
    const int mutants = context.tuning.steps > 0 ? context.tuning.steps : 100;
    return Job{parent, context.AnyConstraint(rng),
               [step = context.tuning.step, mutants](Lineage& lineage) {
                 return Scatter(lineage, step, mutants);
               }};
  };
  mutators.push_back(std::make_unique<PlainMutator>(context, "tensorfuzz", plan));
}

}  // namespace dxp::inline published
