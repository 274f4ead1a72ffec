// Two models disagree if neither's label is among the other's k best, each by the margin. Classes
// that are near synonyms trade places all the time, and this lets them.

#include <numeric>

#include "corpus/base/error.h"
#include "harnesses/models/api/engine.h"
#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

// How far a class lies below the k best others.
struct Exclusion {
  size_t model = 0;
  int label = 0;
  std::vector<int> above;
  float depth = -INFINITY;
};

class TopK : public Oracle {
 public:
  TopK(int k, float min_margin) : k_(k), min_margin_(min_margin) {}

  Reads reads() const override { return Reads::kClasses; }
  std::string Describe() const override {
    return fmt::format(
        "neither of two models has the other's label among its {} best, by a margin of {}", k_,
        min_margin_);
  }
  float min_margin() const override { return min_margin_; }

  // Each model's own label rises against the other's, and so do the classes that must pass it.
  Pressure Press(const Matrix& scores, const Reference& /*seed*/) const override {
    const std::array<Exclusion, 2> pair = Nearest(scores);
    Pressure pressure{std::min(pair[0].depth, pair[1].depth) - min_margin_,
                      Matrix(scores.rows(), scores.columns)};
    for (const Exclusion& one : pair) {
      const float weight = one.depth > min_margin_ ? 0.3F : 1;
      if (one.above.empty()) continue;
      pressure.slopes[one.model][one.label] -= weight;
      pressure.slopes[one.model][one.above.back()] += weight / 2;
      for (const int other : one.above) pressure.slopes[one.model][other] += weight / 2 / k_;
    }
    return pressure;
  }

 private:
  Exclusion Exclude(const Matrix& scores, size_t model, int label) const {
    std::vector<int> above(scores.columns);
    std::iota(above.begin(), above.end(), 0);
    std::erase(above, label);
    std::ranges::partial_sort(above, above.begin() + k_, std::greater(),
                              [&](int one) { return scores[model][one]; });
    above.resize(k_);
    return {model, label, above, scores[model][above.back()] - scores[model][label]};
  }

  // Where two models have one label, the second's runner-up stands in for its label to be.
  std::array<Exclusion, 2> Nearest(const Matrix& scores) const {
    if (k_ >= scores.columns) {
      throw InputError("-top_k={} leaves out none of the models' {} classes.", k_, scores.columns);
    }
    const auto least = [](const auto& pair) { return std::min(pair[0].depth, pair[1].depth); };
    std::array<Exclusion, 2> best;
    for (size_t first = 0; first < scores.rows(); ++first) {
      for (size_t second = 0; second < scores.rows(); ++second) {
        if (first == second) continue;
        const int a = LabelOf(scores[first]);
        const int b = RivalOf({.index = a}, scores[second]);
        std::array pair{Exclude(scores, second, a), Exclude(scores, first, b)};
        if (least(pair) > least(best)) best = std::move(pair);
      }
    }
    return best;
  }

  Verdict Compare(const Matrix& scores, const Reference& /*seed*/) const override {
    const std::array<Exclusion, 2> pair = Nearest(scores);
    const float margin = std::max(0.0F, std::min(pair[0].depth, pair[1].depth));
    const Verdict::Kind short_of = margin > 0 ? Verdict::Kind::kTie : Verdict::Kind::kAgreement;
    return {Reaches(margin, min_margin_) ? Verdict::Kind::kDisagreement : short_of,
            LabelsOf(scores), margin};
  }

  int k_;
  float min_margin_;
};

}  // namespace

std::unique_ptr<Oracle> MakeTopK(const OracleSpec& spec) {
  return std::make_unique<TopK>(spec.top_k, spec.min_margin);
}

}  // namespace dxp::inline oracles
