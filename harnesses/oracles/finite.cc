// Only NaN, Inf and errors are findings. One model is enough, and its output may be anything.

#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

class Finite : public Oracle {
 public:
  Reads reads() const override { return Reads::kOutputs; }
  std::string Describe() const override { return "a model gives NaN or Inf, or fails"; }
  float min_margin() const override { return INFINITY; }

  // Toward an overflow of the largest output. Faults further inside are for coverage to reach.
  Pressure Press(const Matrix& scores, const Reference& /*seed*/) const override {
    const auto largest =
        std::ranges::max_element(scores.data, {}, [](float score) { return std::abs(score); });
    constexpr float kOverflow = 11;  // The logarithm of the largest half-precision number.
    Pressure pressure{std::min(-1.0F, std::log1p(std::abs(*largest)) - kOverflow),
                      Matrix(scores.rows(), scores.columns)};
    pressure.slopes.data[largest - scores.data.begin()] = std::copysign(1.0F, *largest);
    return pressure;
  }

 private:
  Verdict Compare(const Matrix& scores, const Reference& /*seed*/) const override {
    return {.labels = std::vector<int>(scores.rows())};
  }
};

}  // namespace

std::unique_ptr<Oracle> MakeFinite(const OracleSpec& /*spec*/) {
  return std::make_unique<Finite>();
}

}  // namespace dxp::inline oracles
