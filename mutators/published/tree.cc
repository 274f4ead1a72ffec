// The search of Aggarwal et al. for unfair decisions: fit a small decision tree to a model's
// answers around an input, and negate the conditions on that input's path one at a time.

#include <numeric>

#include "mutators/published/published.h"

namespace dxp::inline published {
namespace {

struct Example {
  Point point;
  float nearness;
};

struct Condition {
  size_t parameter = 0;
  float threshold = 0;
};

// The one that explains most of the examples' variance.
std::optional<Condition> BestSplit(std::vector<Example>& examples) {
  const size_t count = examples.size();
  double total = 0;
  for (const Example& example : examples) total += example.nearness;
  std::optional<Condition> best;
  double best_gain = 0;
  for (size_t parameter = 0; count > 1 && parameter < examples[0].point.size(); ++parameter) {
    std::ranges::stable_sort(examples, {},
                             [&](const Example& one) { return one.point[parameter]; });
    double excess = 0;
    for (size_t left = 1; left < count; ++left) {
      excess += examples[left - 1].nearness - (total / count);
      const double gain = excess * excess / (left * (count - left));
      const float below = examples[left - 1].point[parameter];
      const float above = examples[left].point[parameter];
      if (below == above || !(gain > best_gain)) continue;
      best = {parameter, std::midpoint(below, above)};
      best_gain = gain;
    }
  }
  return best;
}

// Only the branch that holds the point is grown.
std::vector<Condition> PathOf(const Point& point, std::vector<Example> examples) {
  constexpr size_t kDepth = 4;
  std::vector<Condition> path;
  while (path.size() < kDepth) {
    const std::optional<Condition> split = BestSplit(examples);
    if (!split) break;
    const auto side = [&](const Point& one) { return one[split->parameter] < split->threshold; };
    std::erase_if(examples, [&](const Example& one) { return side(one.point) != side(point); });
    path.push_back(*split);
  }
  return path;
}

Task<Result> Negate(Lineage& lineage, int neighbours) {
  constexpr int kRounds = 3;
  Example best{co_await lineage.Begin(std::nullopt), -INFINITY};
  const Box& box = lineage.box();
  std::vector<Example> examples;
  std::vector<Point> next(neighbours, best.point);
  for (Point& point : next) {
    for (size_t i = 0; i < point.size(); ++i) {
      if (lineage.rng().Chance(0.5F)) point[i] = lineage.rng().Uniform(box.low[i], box.high[i]);
    }
  }
  for (int round = 0; round <= kRounds; ++round) {
    for (const Point& point : std::exchange(next, {})) {
      const Answer answer = co_await lineage.Judge(point);
      if (answer.found) co_return {true, 0};
      if (!AllFinite(answer.scores)) continue;
      examples.push_back(
          {point, lineage.harness().oracle->Press(answer.scores, lineage.reference()).nearness});
      if (examples.back().nearness > best.nearness) best = examples.back();
    }
    // Each condition is negated, and also driven as far as it goes on its own side.
    for (const auto& [parameter, threshold] : PathOf(best.point, examples)) {
      for (const float end : {box.low[parameter], box.high[parameter]}) {
        if (end != best.point[parameter]) next.emplace_back(best.point)[parameter] = end;
      }
    }
  }
  co_return {false, std::max(0.0F, -best.nearness)};
}

}  // namespace

void AddTreeSearch(const SearchContext& context, Mutators& mutators) {
  const auto plan = [context, seeds = SeedCycle(context)](size_t turn, Rng& rng) {
    const int neighbours = context.tuning.steps > 0 ? context.tuning.steps : 24;
    return Job{seeds(turn), context.AnyConstraint(rng),
               [neighbours](Lineage& lineage) { return Negate(lineage, neighbours); }};
  };
  mutators.push_back(std::make_unique<PlainMutator>(context, "tree", plan));
}

}  // namespace dxp::inline published
