// Two detectors disagree if one is confident of a box, and the other has none of that class there.
// Any of the other's candidates counts, also one that its NMS would drop, so that it does not
// matter which of several nearly equal boxes wins. The margin is how far both scores lie from the
// confidence, in log-odds. A model's label is 1 more than the class that it sees there, or 0.

#include "harnesses/oracles/boxes.h"

#include <bit>

#include "corpus/base/text.h"
#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

constexpr float kFaint = 0.02F;  // No search brings a lower score up to the confidence.
constexpr float kSuppressing = 0.5F;

struct Candidate : Detection {
  size_t score_place = 0;  // Among the model's scores.
};

float Overlap(const Detection& a, const Detection& b) {
  const auto area = [](float width, float height) {
    return std::max(width, 0.0F) * std::max(height, 0.0F);
  };
  const float both = area(std::min(a.right, b.right) - std::max(a.left, b.left),
                          std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
  const float either =
      area(a.right - a.left, a.bottom - a.top) + area(b.right - b.left, b.bottom - b.top) - both;
  if (either > 0) return both / either;
  return a.left == b.left && a.top == b.top ? 1 : 0;
}

// The best comes first.
std::vector<Candidate> CandidatesOf(std::span<const float> scores, float least) {
  std::vector<Candidate> candidates;
  for (size_t first = 0; first + kDetectionValues <= scores.size(); first += kDetectionValues) {
    std::array<float, kDetectionValues> row{};
    std::ranges::copy(scores.subspan(first, row.size()), row.begin());
    const auto box = std::bit_cast<Detection>(row);
    if (box.score >= least)
      candidates.push_back({box, first + (offsetof(Detection, score) / sizeof(float))});
  }
  std::ranges::stable_sort(candidates, std::greater(), &Detection::score);
  return candidates;
}

std::vector<Candidate> Suppressed(const std::vector<Candidate>& candidates, bool listed) {
  constexpr size_t kMost = 500;
  if (listed) return candidates;
  std::vector<Candidate> kept;
  for (const Candidate& box : candidates) {
    const auto covers = [&](const Candidate& better) {
      return better.label == box.label && Overlap(better, box) > kSuppressing;
    };
    if (kept.size() < kMost && std::ranges::none_of(kept, covers)) kept.push_back(box);
  }
  return kept;
}

float ConfidenceOf(const OracleSpec& spec) {
  return std::max(spec.confidence.value_or(0.5), spec.positions.least_score);
}

class Boxes : public Oracle {
 public:
  explicit Boxes(OracleSpec spec)
      : spec_(std::move(spec)),
        confidence_(ConfidenceOf(spec_)),
        least_overlap_(1 - spec_.tolerance.value_or(0.5)) {}

  Reads reads() const override { return Reads::kOutputs; }

  std::string Describe() const override {
    return fmt::format(
        "one model has a box with a score above {:.3g}, and another has none of its class with an "
        "IoU of {:.3g}, each by a margin of {}",
        confidence_, least_overlap_, spec_.min_margin);
  }

  float min_margin() const override { return spec_.min_margin; }

  std::vector<std::string> Answers(const Matrix& scores) const override {
    const Dispute dispute = Widest(scores);
    const Detection& box = dispute.box;
    std::vector<std::string> answers;
    for (size_t model = 0; model < scores.rows(); ++model) {
      const size_t count = ConfidentBoxes(scores[model], spec_).size();
      std::string& text =
          answers.emplace_back(fmt::format("{} box{}", count, count == 1 ? "" : "es"));
      if (!Reaches(dispute.margin, spec_.min_margin)) continue;
      if (model == dispute.model) {
        text += fmt::format(", with class {} ({:.2f}) at {:.4g} {:.4g} {:.4g} {:.4g}",
                            NameIn(spec_, box.label), box.score, box.left, box.top, box.right,
                            box.bottom);
      } else {
        text += ", with " + Sight(CandidatesOf(scores[model], kFaint), box);
      }
    }
    return answers;
  }

  // The two models move nearly alike, so only the score that is on the wrong side is pushed.
  Pressure Press(const Matrix& scores, const Reference& /*seed*/) const override {
    const Dispute dispute = Widest(scores);
    Pressure pressure{std::max(dispute.margin, -10.0F) - spec_.min_margin,
                      Matrix(scores.rows(), scores.columns)};
    if (dispute.box.score == 0) return pressure;
    const bool raise = LogOdds(dispute.box.score) - LogOdds(confidence_) <= dispute.margin;
    if (raise || dispute.support.score == 0) {
      pressure.slopes[dispute.model][dispute.box.score_place] = 1;
    } else {
      pressure.slopes[dispute.other][dispute.support.score_place] = -1;
    }
    return pressure;
  }

 private:
  // A box of one model, and the best that another has for it.
  struct Dispute {
    float margin = -INFINITY;
    size_t model = 0;
    size_t other = 0;
    Candidate box;
    Candidate support;  // Its `score` is that for the box's class.
  };

  Candidate SupportFor(const Detection& box, const std::vector<Candidate>& candidates) const {
    Candidate best;
    for (Candidate one : candidates) {
      if (one.score <= best.score) break;
      if (one.label != box.label) {
        one.score = one.second_label == box.label ? one.second_score : 0;
        one.score_place += 2;
      }
      if (one.score > best.score && Overlap(one, box) >= least_overlap_) best = one;
    }
    return best;
  }

  float MarginOf(const Detection& box, const Detection& support) const {
    const float above = LogOdds(box.score) - LogOdds(confidence_);
    // A box that a list lacks may have been just below the model's own threshold.
    if (support.score == 0 && spec_.positions.listed) {
      const float least = spec_.positions.least_score;
      return std::min(above, (LogOdds(box.score) - LogOdds(least > 0 ? least : confidence_)) / 2);
    }
    return std::min(above, LogOdds(confidence_) - LogOdds(support.score));
  }

  Dispute Widest(const Matrix& scores) const {
    std::vector<std::vector<Candidate>> candidates;
    candidates.reserve(scores.rows());
    for (size_t model = 0; model < scores.rows(); ++model)
      candidates.push_back(CandidatesOf(scores[model], kFaint));
    Dispute widest;
    for (size_t model = 0; model < scores.rows(); ++model) {
      for (const Candidate& box : Suppressed(candidates[model], spec_.positions.listed)) {
        if (LogOdds(box.score) - LogOdds(confidence_) <= widest.margin) break;
        for (size_t other = 0; other < scores.rows(); ++other) {
          if (other == model) continue;
          const Candidate support = SupportFor(box, candidates[other]);
          const float margin = MarginOf(box, support);
          if (margin > widest.margin) widest = {margin, model, other, box, support};
        }
      }
    }
    return widest;
  }

  // The confident box that overlaps most, if any does.
  const Candidate* Nearest(const std::vector<Candidate>& candidates, const Detection& box) const {
    const Candidate* nearest = nullptr;
    for (const Candidate& one : candidates) {
      if (one.score >= confidence_ && Overlap(one, box) > (nearest ? Overlap(*nearest, box) : 0))
        nearest = &one;
    }
    return nearest;
  }

  std::string Sight(const std::vector<Candidate>& candidates, const Detection& box) const {
    const float score = SupportFor(box, candidates).score;
    const Candidate* nearest = Nearest(candidates, box);
    if (nearest != nullptr && Overlap(*nearest, box) >= least_overlap_)
      return fmt::format("class {} ({:.2f}) there", NameIn(spec_, nearest->label), nearest->score);
    if (nearest != nullptr && score == 0 && nearest->label == box.label)
      return fmt::format("the nearest at an IoU of {:.2f}", Overlap(*nearest, box));
    return score > 0 ? fmt::format("a score of {:.2f} there", score) : "none there";
  }

  Verdict Compare(const Matrix& scores, const Reference& /*seed*/) const override {
    const Dispute dispute = Widest(scores);
    Verdict verdict{.labels = std::vector<int>(scores.rows()),
                    .margin = std::max(dispute.margin, 0.0F)};
    if (dispute.margin <= 0) return verdict;
    verdict.kind = Reaches(dispute.margin, spec_.min_margin) ? Verdict::Kind::kDisagreement
                                                             : Verdict::Kind::kTie;
    for (size_t model = 0; model < scores.rows(); ++model) {
      const std::vector<Candidate> candidates = CandidatesOf(scores[model], confidence_);
      const Candidate* nearest = Nearest(candidates, dispute.box);
      if (SupportFor(dispute.box, candidates).score >= confidence_) nearest = &dispute.box;
      if (nearest != nullptr && Overlap(*nearest, dispute.box) >= least_overlap_)
        verdict.labels[model] = 1 + static_cast<int>(std::clamp(nearest->label, 0.0F, 1e6F));
    }
    return verdict;
  }

  OracleSpec spec_;
  float confidence_;
  float least_overlap_;
};

}  // namespace

std::vector<Detection> ConfidentBoxes(std::span<const float> scores, const OracleSpec& spec) {
  const std::vector<Candidate> kept =
      Suppressed(CandidatesOf(scores, ConfidenceOf(spec)), spec.positions.listed);
  return {kept.begin(), kept.end()};
}

std::unique_ptr<Oracle> MakeBoxes(const OracleSpec& spec) { return std::make_unique<Boxes>(spec); }

}  // namespace dxp::inline oracles
