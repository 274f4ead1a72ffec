#include "mutators/boundary.h"

#include <algorithm>
#include <cmath>

#include "harnesses/models/engine.h"
#include "mutators/moves.h"

namespace dxp {
namespace {

constexpr int kBisections = 7;
constexpr int kRounds = 8;
constexpr float kSame = 1e-3F;  // Leads this close come from the same arithmetic.

// Two models on one pair of classes. The pivot is steered to just past the margin on one side of
// the boundary, while the other is coaxed to the far side.
struct Pair {
  Aim pivot;
  Aim other;
  float side = 1;  // 1 if the pivot is to keep the label, -1 if it is to lose it.

  float Lead(std::span<const float> scores) const {
    return scores[pivot.objective.index] - scores[pivot.objective.rival];
  }
};

std::optional<Pair> ChoosePair(const Lineage& lineage, int victim, const Matrix& scores) {
  const auto info = [&](int model) { return &lineage.harness().models[model]->info(); };
  Objective objective{.index = lineage.label()};
  objective.rival = RivalOf(objective, scores[victim]);
  Pair pair{{victim, objective}, {victim, objective}};
  const auto gap = [&](int model) { return pair.Lead(scores[victim]) - pair.Lead(scores[model]); };
  for (int model = 0; model < static_cast<int>(scores.rows()); ++model) {
    // A model that rounds may equal the victim here by chance.
    const bool differs = std::abs(gap(model)) > kSame || info(model)->scored_by_runtime;
    const bool better =
        pair.other.model == victim || std::abs(gap(model)) > std::abs(gap(pair.other.model));
    if (model != victim && differs && better) pair.other.model = model;
  }
  if (pair.other.model == victim) return std::nullopt;
  pair.side = gap(pair.other.model) >= 0 ? 1 : -1;
  // Steering needs a smooth function, which a model that rounds is not.
  if (info(victim)->scored_by_runtime && !info(pair.other.model)->scored_by_runtime) {
    std::swap(pair.pivot, pair.other);
    pair.side = -pair.side;
  }
  return pair;
}

// Each round widens the gap along the difference of the two gradients, steers the pivot back, and
// then samples nearby. Rounding inside a model acts as noise that no gradient shows, so the samples
// are scored by that model, and the best becomes the next start.
Task<bool> Walk(Lineage& lineage, Pair pair, Point point) {
  const Box& box = lineage.box();
  const float margin = lineage.harness().oracle->min_margin();
  const ModelInfo& info = lineage.harness().models[pair.other.model]->info();
  // Against a model that rounds, the difference of gradients is mostly noise, and samples pay.
  const float stride = info.scored_by_runtime ? 0.1F : 0.25F;
  const int tries = info.scored_by_runtime ? 8 : 2;
  const int rounds = std::min<int>(kRounds, 2 * std::ssize(point));
  for (int round = 0; round < rounds; ++round) {
    const float target = pair.side * ((1.2F * margin) + 0.005F);
    Answer pivot = co_await lineage.Slope(pair.pivot, point);
    if (info.white_box()) {
      Point apart = (co_await lineage.Slope(pair.other, point)).gradient;
      for (size_t i = 0; i < apart.size(); ++i) apart[i] = pivot.gradient[i] - apart[i];
      Point moved = point;
      Step(box, apart, pair.side * stride, moved);
      Shift(box, pivot.gradient,
            target - pair.Lead(pivot.scores[0]) - Gain(pivot.gradient, point, moved), moved);
      point = std::move(moved);
      pivot = co_await lineage.Slope(pair.pivot, point);
    }

    const float miss = target - pair.Lead(pivot.scores[0]);
    // Where the pivot cannot get across, it may still stay behind.
    if (miss < -Reach(box, pivot.gradient, -1, point)) pair.side = 1;
    const Point centre = point;
    float best = -INFINITY;
    for (int i = 0; i < tries; ++i) {
      Point sample = centre;
      if (i > 0) Jitter(box, 0.05F, lineage.rng(), sample);
      Shift(box, pivot.gradient, miss - Gain(pivot.gradient, centre, sample), sample);
      const Answer other = co_await lineage.Score(pair.other.model, sample);
      const float beyond = -pair.side * pair.Lead(other.scores[0]);
      if (!(beyond < margin) && (co_await lineage.Judge(sample)).found) co_return true;
      if (beyond > best) {
        best = beyond;
        point = std::move(sample);
      }
    }
    if (round == rounds / 2 && best < 0) pair.side = -pair.side;
  }
  co_return false;
}

}  // namespace

Task<bool> Separate(Lineage& lineage, int victim, Point near, Point far) {
  // Just past the margin, the victim has flipped and the others have the best chance not to.
  const float margin = lineage.harness().oracle->min_margin();
  const auto excess = [&](std::span<const float> scores) {
    return LeadOf(scores, lineage.label()) + (1.5F * margin);
  };
  Answer answer = co_await lineage.Judge(far);
  if (answer.found) co_return true;
  Point point = far;
  float at_far = excess(answer.scores[victim]);
  if (at_far < -margin) {
    float at_near = excess((co_await lineage.Score(victim, near)).scores[0]);
    float from = 0;
    float to = 1;
    for (int i = 0; i < kBisections && at_near > 0; ++i) {
      const float share = std::lerp(from, to, std::clamp(at_near / (at_near - at_far), 0.1F, 0.9F));
      point = Between(lineage.box(), near, far, share);
      answer = co_await lineage.Judge(point);
      if (answer.found) co_return true;
      const float here = excess(answer.scores[victim]);
      if (!(std::abs(here) > 2 * margin)) break;
      (here > 0 ? from : to) = share;
      (here > 0 ? at_near : at_far) = here;
    }
  }
  const std::optional<Pair> pair = ChoosePair(lineage, victim, answer.scores);
  const float lead = LeadOf(answer.scores[victim], lineage.label());
  if (!pair || !(lead < 10 * margin + 1)) co_return false;
  co_return co_await Walk(lineage, *pair, std::move(point));
}

}  // namespace dxp
