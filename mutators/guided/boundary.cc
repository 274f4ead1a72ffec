#include "mutators/guided/boundary.h"

#include <algorithm>
#include <cmath>

#include "harnesses/models/api/engine.h"
#include "mutators/core/moves.h"

namespace dxp::inline guided {
namespace {

// Each round widens the gap along the difference of the two gradients, and then samples nearby
// while it steers the pivot into place. Rounding inside a model acts as noise that no gradient
// shows, so the sample with the widest gap becomes the next start.

constexpr int kRounds = 8;

// Finds how far to move along a gradient. In many dimensions a move gains less than the gradient
// promises, so the moves grow while they fall short.
class Steering {
 public:
  explicit Steering(float miss) : amount_(miss), miss_(miss) {}

  float amount() const { return amount_; }

  void Correct(float miss) {
    if (miss * miss_ < 0) boost_ /= 2;
    if (miss * miss_ > 0.5F * miss_ * miss_) boost_ *= 2;
    amount_ += boost_ * miss;
    miss_ = miss;
  }

 private:
  float amount_;
  float miss_;
  float boost_ = 1;
};

class Walker {
 public:
  Walker(Lineage& lineage, const ModelGap& pair, Point point)
      : lineage_(lineage),
        box_(lineage.box()),
        other_(lineage.harness().models[pair.other.model]->info()),
        margin_(lineage.harness().oracle->min_margin()),
        pair_(pair),
        side_(pair.gap >= 0 ? 1 : -1),
        point_(std::move(point)) {}

  Task<bool> Run() {
    const int rounds = std::min<int>(kRounds, 2 * std::ssize(point_));
    for (int round = 0; round < rounds; ++round) {
      Snap(box_, point_);
      Answer pivot = co_await lineage_.Slope(pair_.pivot, point_);
      if (other_.white_box() && Room() == 0) pivot = co_await Widen(std::move(pivot));
      // Where the pivot cannot get across, it may still stay behind.
      if (Target() - pair_.Lead(pivot.scores[0]) < -Reach(box_, pivot.gradient, -1, point_))
        side_ = 1;
      if (co_await Sample(std::move(pivot))) co_return true;
      const bool turn =
          round == rounds / 2 ? side_ * pair_.gap < margin_ : side_ * pair_.gap < -margin_;
      if (turn) side_ = -side_;
    }
    co_return false;
  }

 private:
  // How much wider the gap is than a finding needs.
  float Room() const { return std::max(0.0F, (side_ * pair_.gap) - (2 * margin_)); }

  float Target() const { return side_ * ((1.2F * margin_) + 0.005F + (0.4F * Room())); }

  bool InPlace(float lead) const {
    return side_ * lead >= margin_ && side_ * lead <= (2 * margin_) + 0.02F + Room();
  }

  // Returns the pivot's answer at the new point.
  Task<Answer> Widen(Answer pivot) {
    Point apart = (co_await lineage_.Slope(pair_.other, point_)).gradient;
    for (size_t i = 0; i < apart.size(); ++i) apart[i] = pivot.gradient[i] - apart[i];
    const Point from = point_;
    // Against a model that rounds, the difference of gradients is mostly noise.
    Step(box_, apart, side_ * (other_.scored_by_runtime ? 0.1F : 0.25F), point_);
    Jitter(box_, box_.grain / 2 / box_.radius, lineage_.rng(), point_);
    Shift(box_, pivot.gradient,
          Target() - pair_.Lead(pivot.scores[0]) - Gain(pivot.gradient, from, point_), point_);
    Snap(box_, point_);
    co_return co_await lineage_.Slope(pair_.pivot, point_);
  }

  Task<bool> Sample(Answer pivot) {
    constexpr int kMostCorrections = 4;
    const bool noisy = other_.scored_by_runtime;
    // Half a grain of noise also lets a move of less than a grain show after rounding.
    const float noise = std::max(noisy ? 0.05F : 0, box_.grain / 2 / box_.radius);
    const Point centre = point_;
    Steering steering(Target() - pair_.Lead(pivot.scores[0]));
    std::optional<float> lead;  // The pivot's, once it is in place.
    float widest = -INFINITY;
    for (int tries = noisy ? 8 : 1, corrections = 0; tries > 0;) {
      Point sample = centre;
      Jitter(box_, noise, lineage_.rng(), sample);
      Shift(box_, pivot.gradient, steering.amount() - Gain(pivot.gradient, centre, sample), sample);
      if (!lead) lead = pair_.Lead((co_await lineage_.Score(pair_.pivot.model, sample)).scores[0]);
      if (InPlace(*lead) || corrections >= kMostCorrections) {
        --tries;
        const float other =
            pair_.Lead((co_await lineage_.Score(pair_.other.model, sample)).scores[0]);
        if (!(-side_ * other < margin_)) {
          const Answer answer = co_await lineage_.Judge(sample);
          if (answer.found) co_return true;
          lead = pair_.Lead(answer.scores[pair_.pivot.model]);
        }
        if (side_ * (*lead - other) > widest) {
          pair_.gap = *lead - other;
          widest = side_ * pair_.gap;
          point_ = std::move(sample);
        }
      }
      if (InPlace(*lead)) continue;
      if (++corrections > kMostCorrections || !std::isfinite(*lead)) break;
      steering.Correct(Target() - *lead);
      lead.reset();
    }
    co_return false;
  }

  Lineage& lineage_;
  const Box& box_;
  const ModelInfo& other_;
  float margin_;
  ModelGap pair_;
  float side_;  // 1 if the pivot is to keep the label, -1 if it is to lose it.
  Point point_;
};

constexpr int kBisections = 7;
constexpr float kSame = 1e-3F;  // Leads this close come from the same arithmetic.

std::optional<ModelGap> ChoosePair(const Lineage& lineage, int victim, const Matrix& scores) {
  const auto info = [&](int model) { return &lineage.harness().models[model]->info(); };
  Objective objective{.index = lineage.label()};
  objective.rival = RivalOf(objective, scores[victim]);
  ModelGap pair{{victim, objective}, {victim, objective}};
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

Task<bool> Walk(Lineage& lineage, ModelGap pair, Point point) {
  Walker walker(lineage, pair, std::move(point));
  co_return co_await walker.Run();
}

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

  const std::optional<ModelGap> pair = ChoosePair(lineage, victim, answer.scores);
  const float lead = LeadOf(answer.scores[victim], lineage.label());
  if (!pair || !(lead < 10 * margin + 1)) co_return false;
  co_return co_await Walk(lineage, *pair, std::move(point));
}

}  // namespace dxp::inline guided
