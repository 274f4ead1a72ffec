#include <cmath>

#include "harnesses/oracles/oracle.h"

namespace dxp {
namespace {

class TopOneOracle : public Oracle {
 public:
  explicit TopOneOracle(float min_margin) : min_margin_(min_margin) {}

  Verdict Judge(const Matrix& scores) const override {
    Verdict verdict;
    for (size_t model = 0; model < scores.rows(); ++model) {
      verdict.labels.push_back(LabelOf(scores[model]));
    }
    if (std::ranges::count(verdict.labels, kNoLabel) > 0) {
      return {Verdict::Kind::kNan, verdict.labels, INFINITY};
    }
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
    // Equal scores are a tie even if the least margin is 0.
    if (verdict.margin > 0 && verdict.margin >= min_margin_) {
      verdict.kind = Verdict::Kind::kDisagreement;
    }
    return verdict;
  }

  float min_margin() const override { return min_margin_; }

 private:
  float min_margin_;
};

}  // namespace

std::unique_ptr<Oracle> MakeTopOneOracle(float min_margin) {
  return std::make_unique<TopOneOracle>(min_margin);
}

}  // namespace dxp
