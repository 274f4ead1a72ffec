// No model may prefer another class to the seed's label by the margin. One model is enough.

#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

class SteadyLabel : public Oracle {
 public:
  explicit SteadyLabel(float min_margin) : min_margin_(min_margin) {}

  Reads reads() const override { return Reads::kLabels; }
  std::string Describe() const override {
    return fmt::format("a model gives up the seed's label, by a margin of {}", min_margin_);
  }
  float min_margin() const override { return min_margin_; }

  Pressure Press(const Matrix& scores, const Reference& seed) const override {
    float least = INFINITY;
    for (size_t model = 0; model < scores.rows(); ++model)
      least = std::min(least, LeadOf(scores[model], seed.label));
    return {-least};
  }

 private:
  Verdict Compare(const Matrix& scores, const Reference& seed) const override {
    Verdict verdict{.labels = LabelsOf(scores)};
    if (seed.label == kNoLabel) return verdict;
    verdict.margin = std::max(0.0F, Press(scores, seed).nearness);
    if (std::ranges::count(verdict.labels, seed.label) < scores.rows())
      verdict.kind = Verdict::Kind::kTie;
    if (Reaches(verdict.margin, min_margin_)) verdict.kind = Verdict::Kind::kDisagreement;
    return verdict;
  }

  float min_margin_;
};

}  // namespace

std::unique_ptr<Oracle> MakeSteadyLabel(const OracleSpec& spec) {
  return std::make_unique<SteadyLabel>(spec.min_margin);
}

}  // namespace dxp::inline oracles
