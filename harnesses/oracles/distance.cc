// Two models disagree if their whole outputs, such as embeddings or masks, lie further apart than
// the tolerance. The margin is that distance. A model's label is the first model that it is near.

#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

// The dot products of two outputs a and b. Both distances and their slopes follow from these.
struct Products {
  double aa = 0;
  double bb = 0;
  double ab = 0;
  double apart = 0;  // Of a - b with itself.
};

// A distance, and its slope by a as `by_a * a + by_b * b`.
struct Measured {
  double distance = 0;
  double by_a = 0;
  double by_b = 0;
};

// One minus the cosine. Zero has no direction, and is at right angles to all but itself.
Measured Cosine(const Products& dots) {
  const double lengths = std::sqrt(dots.aa * dots.bb);
  if (lengths == 0) return {dots.apart > 0 ? 1.0 : 0.0};
  return {std::max(0.0, 1 - (dots.ab / lengths)), dots.ab / lengths / dots.aa, -1 / lengths};
}

// The length of the difference, over the root mean square of the two lengths or over `least`.
Measured RelativeError(const Products& dots, double least) {
  if (dots.apart == 0) return {};
  const double mean = (dots.aa + dots.bb) / 2;
  const double error = std::sqrt(dots.apart / std::max(mean, least * least));
  const double by_length = mean > least * least ? 0.5 / mean : 0;
  return {error, error * ((1 / dots.apart) - by_length), -error / dots.apart};
}

class Distance : public Oracle {
 public:
  // With a `width`, the outputs are added up over their positions first.
  Distance(std::string name, std::function<Measured(const Products&)> measure, float tolerance,
           size_t width = 0)
      : name_(std::move(name)),
        measure_(std::move(measure)),
        tolerance_(tolerance),
        width_(width) {}

  Reads reads() const override { return Reads::kOutputs; }
  std::string Describe() const override {
    return fmt::format("the {} of two outputs is above {}", name_, tolerance_);
  }
  float min_margin() const override { return tolerance_; }

  std::vector<std::string> Answers(const Matrix& given) const override {
    if (width_ == 0) return {};
    const Matrix scores = Pooled(given);
    std::vector<std::string> answers{"an embedding"};
    for (size_t model = 1; model < scores.rows(); ++model)
      answers.push_back(
          fmt::format("one at a cosine of {:.4f}", 1 - Measure(scores, 0, model).distance));
    return answers;
  }

  Pressure Press(const Matrix& given, const Reference& /*seed*/) const override {
    Pressure pressure{-1, Matrix(given.rows(), given.columns)};
    const Matrix scores = Pooled(given);
    const auto [first, second] = Furthest(scores);
    for (const auto& [a, b] : {std::pair(first, second), {second, first}}) {
      const Measured measured = Measure(scores, a, b);
      pressure.nearness = (measured.distance / tolerance_) - 1;
      for (size_t place = 0; place < given.columns; ++place) {
        const size_t i = place % scores.columns;
        pressure.slopes[a][place] = (measured.by_a * scores[a][i]) + (measured.by_b * scores[b][i]);
      }
    }
    return pressure;
  }

 private:
  Matrix Pooled(const Matrix& scores) const {
    if (width_ == 0) return scores;
    Matrix sums(scores.rows(), width_);
    for (size_t model = 0; model < scores.rows(); ++model) {
      for (size_t i = 0; i < scores.columns; ++i) sums[model][i % width_] += scores[model][i];
    }
    return sums;
  }

  Measured Measure(const Matrix& scores, size_t first, size_t second) const {
    Products dots;
    for (size_t i = 0; i < scores.columns; ++i) {
      const double a = scores[first][i];
      const double b = scores[second][i];
      dots = {dots.aa + (a * a), dots.bb + (b * b), dots.ab + (a * b),
              dots.apart + ((a - b) * (a - b))};
    }
    return measure_(dots);
  }

  std::pair<size_t, size_t> Furthest(const Matrix& scores) const {
    std::pair<size_t, size_t> furthest;
    double largest = 0;
    for (size_t first = 0; first < scores.rows(); ++first) {
      for (size_t second = 0; second < first; ++second) {
        const double distance = Measure(scores, first, second).distance;
        if (distance > largest) furthest = {first, second};
        largest = std::max(largest, distance);
      }
    }
    return furthest;
  }

  Verdict Compare(const Matrix& given, const Reference& /*seed*/) const override {
    const Matrix scores = Pooled(given);
    const auto [first, second] = Furthest(scores);
    Verdict verdict{.margin = static_cast<float>(Measure(scores, first, second).distance)};
    if (verdict.margin > tolerance_) verdict.kind = Verdict::Kind::kDisagreement;
    for (size_t model = 0; model < scores.rows(); ++model) {
      int near = 0;
      while (near < model && Measure(scores, model, near).distance > tolerance_) ++near;
      verdict.labels.push_back(near);
    }
    return verdict;
  }

  std::string name_;
  std::function<Measured(const Products&)> measure_;
  float tolerance_;
  size_t width_;
};

}  // namespace

std::unique_ptr<Oracle> MakeCosine(const OracleSpec& spec) {
  const bool pools = spec.positions.kind == Positions::Kind::kEmbeddings;
  return std::make_unique<Distance>("cosine distance", Cosine, spec.tolerance.value_or(0.05),
                                    pools ? spec.positions.width : 0);
}

std::unique_ptr<Oracle> MakeRelativeError(const OracleSpec& spec) {
  const double tolerance = spec.tolerance.value_or(0.1);
  const auto measure = [least = spec.noise / tolerance](const Products& dots) {
    return RelativeError(dots, least);
  };
  return std::make_unique<Distance>("relative error", measure, tolerance);
}

}  // namespace dxp::inline oracles
