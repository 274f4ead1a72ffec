// Two models disagree if each prefers its own label to the other's by the margin.

#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

class TopOne : public Oracle {
 public:
  explicit TopOne(float min_margin) : min_margin_(min_margin) {}

  Reads reads() const override { return Reads::kLabels; }
  std::string Describe() const override {
    return fmt::format("two models give different labels, each by a margin of {}", min_margin_);
  }
  float min_margin() const override { return min_margin_; }

  // Below 0 while all models keep the label or all have lost it.
  Pressure Press(const Matrix& scores, const Reference& seed) const override {
    float least = INFINITY;
    float most = -INFINITY;
    for (size_t model = 0; model < scores.rows(); ++model) {
      const float lead = LeadOf(scores[model], seed.label);
      least = std::min(least, lead);
      most = std::max(most, lead);
    }
    return {std::min(most, -least)};
  }

 private:
  Verdict Compare(const Matrix& scores, const Reference& /*seed*/) const override {
    Verdict verdict{.labels = LabelsOf(scores)};
    for (size_t first = 0; first < scores.rows(); ++first) {
      for (size_t second = 0; second < first; ++second) {
        const int a = verdict.labels[first];
        const int b = verdict.labels[second];
        if (a == b) continue;
        verdict.kind = Verdict::Kind::kTie;
        verdict.margin = std::max(verdict.margin, std::min(scores[first][a] - scores[first][b],
                                                           scores[second][b] - scores[second][a]));
      }
    }
    if (Reaches(verdict.margin, min_margin_)) verdict.kind = Verdict::Kind::kDisagreement;
    return verdict;
  }

  float min_margin_;
};

}  // namespace

std::unique_ptr<Oracle> MakeTopOne(const OracleSpec& spec) {
  return std::make_unique<TopOne>(spec.min_margin);
}

}  // namespace dxp::inline oracles
