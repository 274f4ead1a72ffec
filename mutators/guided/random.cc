// Random valid changes. A change is kept if it brings the models nearer to disagreeing, so the
// search is margin-led and needs no gradient. It is all that black boxes have.
#include <algorithm>
#include <cmath>

#include "mutators/core/moves.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

void Change(const Box& box, float nearness, Rng& rng, Point& point) {
  // Far from the boundary, bold changes gain most; on it they would only jump across.
  const float boldness = std::clamp(-nearness, 0.15F, 1.0F);
  if (rng.Chance(0.1F)) {
    Jitter(box, boldness * rng.Uniform(0.1F, 1), rng, point);
  } else {
    const float share = 0.15F * std::pow(0.05F, rng.Uniform());
    Patch(box, share, boldness * (point.size() > 16 ? 2 : rng.Uniform(0.1F, 2)), rng, point);
  }
}

Task<Result> Climb(Lineage& lineage) {
  constexpr int kStretch = 24;
  constexpr int kMostStretches = 40;
  Point point = co_await lineage.Begin(std::nullopt);
  // A region of a few parameters is soon exhausted.
  const int stretch = std::min<int>(kStretch, 4 * std::ssize(point));
  float best = -INFINITY;
  for (int round = 0; round < kMostStretches; ++round) {
    float before = best;
    for (int step = 0; step < stretch; ++step) {
      Point changed = point;
      Change(lineage.box(), best, lineage.rng(), changed);
      const Answer answer = co_await lineage.Judge(changed);
      if (answer.found) co_return {true, 0};
      if (!AllFinite(answer.scores)) continue;
      const float nearness =
          lineage.harness().oracle->Press(answer.scores, lineage.reference()).nearness;
      if (nearness >= best) {
        best = nearness;
        point = std::move(changed);
      }
      if (before == -INFINITY) before = best;
    }
    // It goes on while its pace would reach the boundary soon, and for a while once it is there.
    const bool arrived = best > -0.3F && round < kMostStretches / 4;
    if (!arrived && !((best - before) * 12 > std::max(-best, 0.1F))) break;
  }
  co_return {false, std::max(0.0F, -best)};
}

class RandomMutator : public Mutator {
 public:
  explicit RandomMutator(const SearchContext& context) : context_(context) {}

  std::string name() const override { return "random"; }
  double usual_cost() const override { return 400; }
  bool is_fallback() const override { return true; }

  std::optional<Job> Plan(Rng& rng) override {
    return Job{context_.corpus.Pick(rng), context_.AnyConstraint(rng), Climb};
  }

 private:
  SearchContext context_;
};

}  // namespace

void AddRandomMutator(const SearchContext& context, Mutators& mutators) {
  mutators.push_back(std::make_unique<RandomMutator>(context));
}

}  // namespace dxp::inline guided
