#include "mutators/boundary.h"

#include <algorithm>
#include <cmath>

#include "harnesses/models/engine.h"
#include "mutators/moves.h"
#include "mutators/walk.h"

namespace dxp {
namespace {

constexpr int kBisections = 7;
constexpr float kSame = 1e-3F;  // Leads this close come from the same arithmetic.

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
  pair.gap = gap(pair.other.model);
  // Steering needs a smooth function, which a model that rounds is not.
  if (info(victim)->scored_by_runtime && !info(pair.other.model)->scored_by_runtime) {
    std::swap(pair.pivot, pair.other);
    pair.gap = -pair.gap;
  }
  return pair;
}

}  // namespace

Task<bool> Separate(Lineage& lineage, int victim, Point near, Point far, Known known) {
  // Just past the margin, the victim has flipped and the others have the best chance not to.
  const float margin = lineage.harness().oracle->min_margin();
  const float aim = 1.5F * margin;
  // Further from the boundary than the models lie apart, the victim alone is worth asking.
  const auto all_agree = [&](float lead) { return std::abs(lead) > known.gap + margin; };
  Answer answer;
  if (!all_agree(known.far)) {
    answer = co_await lineage.Judge(far);
    if (answer.found) co_return true;
    known.far = LeadOf(answer.scores[victim], lineage.label());
  }

  Point point = far;
  float at_far = known.far + aim;
  if (at_far < -margin) {
    if (std::isnan(known.near))
      known.near = LeadOf((co_await lineage.Score(victim, near)).scores[0], lineage.label());
    float at_near = known.near + aim;
    float from = 0;
    float to = 1;
    for (int i = 0; i < kBisections && at_near > 0; ++i) {
      const float share = std::lerp(from, to, std::clamp(at_near / (at_near - at_far), 0.1F, 0.9F));
      point = Between(lineage.box(), near, far, share);
      answer = {};
      float lead = NAN;
      if (all_agree((at_near - at_far) / 8))
        lead = LeadOf((co_await lineage.Score(victim, point)).scores[0], lineage.label());
      if (!all_agree(lead)) {
        answer = co_await lineage.Judge(point);
        if (answer.found) co_return true;
        lead = LeadOf(answer.scores[victim], lineage.label());
      }
      const float here = lead + aim;
      if (!(std::abs(here) > 2 * margin)) break;
      (here > 0 ? from : to) = share;
      (here > 0 ? at_near : at_far) = here;
    }
  }
  if (answer.scores.rows() == 0) answer = co_await lineage.Judge(point);
  if (answer.found) co_return true;

  const std::optional<Pair> pair = ChoosePair(lineage, victim, answer.scores);
  const float lead = LeadOf(answer.scores[victim], lineage.label());
  if (!pair || !(lead < 10 * margin + 1)) co_return false;
  co_return co_await Walk(lineage, *pair, std::move(point));
}

}  // namespace dxp
