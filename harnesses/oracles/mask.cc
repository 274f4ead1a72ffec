// Two segmenters disagree if, for some class, the IoU of their masks is too low. A pixel on which
// either is unsure is a tie, and counts as agreement. The margin is 1 less the IoU. The label of a
// model is 0, or 1 more than that class if it has the larger mask.

#include "harnesses/oracles/mask.h"

#include <map>

#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

// One model's scores, as log-probabilities or log-odds.
class Pixels {
 public:
  Pixels(std::span<const float> scores, const OracleSpec& spec)
      : scores_(scores),
        layout_(spec.positions),
        threshold_(LogOdds(spec.confidence.value_or(0.5))) {}

  size_t size() const { return scores_.size() / layout_.width; }
  // Whether each class has a mask of its own.
  bool apart() const { return !layout_.labels && (layout_.width == 1 || !layout_.exclusive); }

  size_t Place(size_t pixel, int label) const {
    return layout_.channels_first ? (label * size()) + pixel : (pixel * layout_.width) + label;
  }

  float Score(size_t pixel, int label) const {
    const float score = scores_[Place(pixel, label)];
    if (apart()) return (layout_.probabilities ? LogOdds(score) : score) - threshold_;
    return layout_.probabilities ? std::log(std::max(score, 1e-30F)) : score;
  }

  int Best(size_t pixel) const {
    if (layout_.labels) return static_cast<int>(std::clamp(scores_[pixel], 0.0F, 1e6F));
    int best = 0;
    for (int label = 1; label < layout_.width; ++label) {
      if (scores_[Place(pixel, label)] > scores_[Place(pixel, best)]) best = label;
    }
    return best;
  }

  // By how much it prefers one class to another.
  float Lead(size_t pixel, int label, int rival) const {
    return layout_.labels ? INFINITY : Score(pixel, label) - Score(pixel, rival);
  }

 private:
  std::span<const float> scores_;
  const Positions& layout_;
  float threshold_;
};

// The pixels of one class.
struct Counts {
  size_t first = 0;
  size_t second = 0;
  size_t either = 0;
  size_t disputed = 0;

  void Add(bool in_first, bool in_second, bool sure) {
    first += in_first ? 1 : 0;
    second += in_second ? 1 : 0;
    either += in_first || in_second ? 1 : 0;
    disputed += in_first != in_second && sure ? 1 : 0;
  }
};

class Mask : public Oracle {
 public:
  explicit Mask(OracleSpec spec)
      : spec_(std::move(spec)), tolerance_(spec_.tolerance.value_or(0.25)) {}

  Reads reads() const override { return Reads::kOutputs; }

  std::string Describe() const override {
    return fmt::format(
        "two masks of a class have an IoU below {:.3g}, not counting pixels that are tied",
        1 - tolerance_);
  }

  float min_margin() const override { return tolerance_; }

  std::vector<std::string> Answers(const Matrix& scores) const override {
    const Dispute dispute = Widest(scores);
    std::vector<std::string> answers;
    for (size_t model = 0; model < scores.rows(); ++model) {
      const Pixels pixels(scores[model], spec_);
      answers.push_back(fmt::format(
          "{:.1f}% of the pixels are {}",
          100.0 * CountClasses(pixels, pixels)[dispute.label].first / pixels.size(),
          spec_.positions.width == 1 && pixels.apart() ? "in the mask"
                                                       : "class " + NameIn(spec_, dispute.label)));
    }
    return answers;
  }

  // The probabilities of that class are driven apart, most where they are unsure.
  Pressure Press(const Matrix& scores, const Reference& /*seed*/) const override {
    const Dispute dispute = Widest(scores);
    Pressure pressure{(dispute.error / tolerance_) - 1};
    if (spec_.positions.labels) return pressure;
    pressure.slopes = Matrix(scores.rows(), scores.columns);
    const Pixels first(scores[dispute.first], spec_);
    const Pixels second(scores[dispute.second], spec_);
    const auto probability = [&](const Pixels& pixels, size_t pixel) {
      const float odds = pixels.apart() ? pixels.Score(pixel, dispute.label)
                                        : pixels.Lead(pixel, dispute.label, pixels.Best(pixel));
      return 1 / (1 + std::exp(-odds));
    };
    for (size_t pixel = 0; pixel < first.size(); ++pixel) {
      const float a = probability(first, pixel);
      const float b = probability(second, pixel);
      const auto slope = [&](float own) {
        return (a - b) * (spec_.positions.probabilities ? 1 : own * (1 - own));
      };
      pressure.slopes[dispute.first][first.Place(pixel, dispute.label)] = slope(a);
      pressure.slopes[dispute.second][first.Place(pixel, dispute.label)] = -slope(b);
    }
    return pressure;
  }

 private:
  struct Dispute {
    float error = 0;  // 1 less the IoU.
    size_t first = 0;
    size_t second = 0;
    int label = 0;
    Counts counts;
  };

  std::map<int, Counts> CountClasses(const Pixels& a, const Pixels& b) const {
    std::map<int, Counts> counts;
    for (int label = 0; a.apart() && label < spec_.positions.width; ++label) {
      Counts& count = counts[label];
      for (size_t pixel = 0; pixel < a.size(); ++pixel) {
        const float x = a.Score(pixel, label);
        const float y = b.Score(pixel, label);
        count.Add(x > 0, y > 0, Reaches(std::min(std::abs(x), std::abs(y)), spec_.min_margin));
      }
    }
    for (size_t pixel = 0; !a.apart() && pixel < a.size(); ++pixel) {
      const int x = a.Best(pixel);
      const int y = b.Best(pixel);
      const bool sure =
          x != y && Reaches(std::min(a.Lead(pixel, x, y), b.Lead(pixel, y, x)), spec_.min_margin);
      counts[x].Add(true, x == y, sure);
      if (x != y) counts[y].Add(false, true, sure);
    }
    return counts;
  }

  Dispute Widest(const Matrix& scores) const {
    // A few stray pixels have an IoU of 0, so a mask counts as at least this share of the picture.
    constexpr double kSmallest = 0.02;
    Dispute widest{.second = scores.rows() - 1};
    for (size_t second = 0; second < scores.rows(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        const Pixels a(scores[first], spec_);
        for (const auto& [label, counts] : CountClasses(a, Pixels(scores[second], spec_))) {
          const float error =
              counts.disputed / std::max<double>(counts.either, kSmallest * a.size());
          if (error > widest.error) widest = {error, first, second, label, counts};
        }
      }
    }
    return widest;
  }

  Verdict Compare(const Matrix& scores, const Reference& /*seed*/) const override {
    const Dispute dispute = Widest(scores);
    Verdict verdict{.labels = std::vector<int>(scores.rows()), .margin = dispute.error};
    if (dispute.error <= tolerance_) return verdict;
    verdict.kind = Verdict::Kind::kDisagreement;
    verdict.labels[dispute.counts.first > dispute.counts.second ? dispute.first : dispute.second] =
        1 + dispute.label;
    return verdict;
  }

  OracleSpec spec_;
  float tolerance_;
};

}  // namespace

std::vector<int> PixelClasses(std::span<const float> scores, const OracleSpec& spec) {
  const Pixels pixels(scores, spec);
  std::vector<int> classes(pixels.size());
  for (size_t pixel = 0; pixel < classes.size(); ++pixel) {
    const int best = pixels.Best(pixel);
    classes[pixel] = !pixels.apart() ? best : pixels.Score(pixel, best) > 0 ? 1 + best : 0;
  }
  return classes;
}

std::unique_ptr<Oracle> MakeMask(const OracleSpec& spec) { return std::make_unique<Mask>(spec); }

}  // namespace dxp::inline oracles
