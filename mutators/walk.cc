// Each round widens the gap along the difference of the two gradients, and then samples nearby
// while it steers the pivot into place. Rounding inside a model acts as noise that no gradient
// shows, so the sample with the widest gap becomes the next start.

#include "mutators/walk.h"

#include "mutators/moves.h"

namespace dxp {
namespace {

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
  Walker(Lineage& lineage, const Pair& pair, Point point)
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
  Pair pair_;
  float side_;  // 1 if the pivot is to keep the label, -1 if it is to lose it.
  Point point_;
};

}  // namespace

Task<bool> Walk(Lineage& lineage, Pair pair, Point point) {
  Walker walker(lineage, pair, std::move(point));
  co_return co_await walker.Run();
}

}  // namespace dxp
