// Two models disagree if one of their outputs lies further apart than the tolerance. The margin is
// that gap, and a model's label is its side of the seed's value: 0 below, 1 above.

#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

// The lowest and the highest model at one output.
struct Spread {
  size_t output = 0;
  size_t low = 0;
  size_t high = 0;
};

class Regression : public Oracle {
 public:
  // With `steering`, the outputs must also not all lie on one side of 0.
  Regression(float tolerance, bool steering) : tolerance_(tolerance), steering_(steering) {}

  Reads reads() const override { return Reads::kOutputs; }
  std::string Describe() const override {
    return fmt::format("two outputs lie more than {} apart{}", tolerance_,
                       steering_ ? ", and not all steer to one side" : "");
  }
  float min_margin() const override { return tolerance_; }

  Reference Refer(const Matrix& scores) const override {
    Reference mean{.outputs = std::vector<float>(scores.columns)};
    for (size_t i = 0; i < scores.data.size(); ++i)
      mean.outputs[i % scores.columns] += scores.data[i] / scores.rows();
    return mean;
  }

  Pressure Press(const Matrix& scores, const Reference& /*seed*/) const override {
    const auto [output, low, high] = Widest(scores);
    const float least = scores[low][output];
    const float most = scores[high][output];
    Pressure pressure{most - least - tolerance_, Matrix(scores.rows(), scores.columns)};
    if (steering_) pressure.nearness = std::min({pressure.nearness, most, -least});
    pressure.nearness /= tolerance_;
    // While all steer to one side, the model nearest to straight ahead must move most.
    pressure.slopes[high][output] += steering_ && least > 0 ? 0.25F : 1;
    pressure.slopes[low][output] -= steering_ && most < 0 ? 0.25F : 1;
    return pressure;
  }

 private:
  // Models that are equal still give two, so that there is a way to move them apart.
  static Spread Widest(const Matrix& scores) {
    Spread widest;
    float width = -1;
    for (size_t output = 0; output < scores.columns; ++output) {
      Spread spread{output};
      for (size_t model = 1; model < scores.rows(); ++model) {
        if (scores[model][output] < scores[spread.low][output]) spread.low = model;
        if (scores[model][output] >= scores[spread.high][output]) spread.high = model;
      }
      const float gap = scores[spread.high][output] - scores[spread.low][output];
      if (gap > width) widest = spread;
      width = std::max(width, gap);
    }
    return widest;
  }

  Verdict Compare(const Matrix& scores, const Reference& seed) const override {
    const auto [output, low, high] = Widest(scores);
    const bool one_side = steering_ && (scores[low][output] > 0 || scores[high][output] < 0);
    Verdict verdict{.margin = one_side ? 0 : scores[high][output] - scores[low][output]};
    if (verdict.margin > tolerance_) verdict.kind = Verdict::Kind::kDisagreement;
    for (size_t model = 0; model < scores.rows(); ++model) {
      verdict.labels.push_back(scores[model][output] > seed.outputs[output] ? 1 : 0);
    }
    return verdict;
  }

  float tolerance_;
  bool steering_;
};

}  // namespace

std::unique_ptr<Oracle> MakeRegression(const OracleSpec& spec) {
  return std::make_unique<Regression>(spec.tolerance.value_or(0.1), /*steering=*/false);
}

std::unique_ptr<Oracle> MakeSteering(const OracleSpec& spec) {
  return std::make_unique<Regression>(spec.tolerance.value_or(0.2), /*steering=*/true);
}

}  // namespace dxp::inline oracles
