// dxp-fuzz with a rule and an oracle of one's own, for models that read a line scanner's images.

#include <dxp_fuzz.h>

#include <algorithm>
#include <cmath>

namespace {

// Each line of the image has its own gain. The parameters are the gains, from 1 - bound to 1.
class BandsRegion : public dxp::Region {
 public:
  BandsRegion(dxp::RootPtr seed, const dxp::Space& space, double bound)
      : Region({std::move(seed), {"bands", {{"bands", bound}}}}, space),
        width_(space.size() / space.shape[0]) {
    const int64_t lines = space.shape[0];
    const auto reach = static_cast<float>(bound / 100);
    box_ = {.low = dxp::Point(lines, 1 - reach),
            .high = dxp::Point(lines, 1),
            .rest = dxp::Point(lines, 1),
            .radius = reach,
            .grid = {lines, 1, 1}};
  }

  void Render(const dxp::Point& gains, dxp::Values& values) const override {
    values = root();
    for (size_t i = 0; i < values.size(); ++i) values[i] *= gains[i / width_];
    Settle(values);
  }

  dxp::Point PullBack(const dxp::Point& gains, std::span<const float> gradient) const override {
    dxp::Point slopes(gains.size());
    for (size_t i = 0; i < gradient.size(); ++i) slopes[i / width_] += gradient[i] * root()[i];
    return slopes;
  }

  // The largest gain that rounds to no more than each value.
  dxp::Point Locate(const dxp::Values& values) const override {
    dxp::Point gains = box_.high;
    for (size_t i = 0; i < values.size(); ++i) {
      float& gain = gains[i / width_];
      if (root()[i] > 0) gain = std::clamp((values[i] + 0.499F) / root()[i], box_.low[0], gain);
    }
    return gains;
  }

  bool Contains(const dxp::Values& values) const override {
    dxp::Values rendered;
    Render(Locate(values), rendered);
    return std::ranges::equal(rendered, values,
                              [](float a, float b) { return std::abs(a - b) <= 1; });
  }

 private:
  size_t width_;
};

class Bands : public dxp::Constraint {
 public:
  Bands(dxp::Space space, double bound) : space_(std::move(space)), bound_(bound) {}
  std::string name() const override { return "bands"; }
  std::string Describe() const override { return "each line is dimmed by its own gain"; }
  std::unique_ptr<dxp::Region> Open(dxp::RootPtr root,
                                    const std::vector<int>& /*parameters*/) const override {
    return std::make_unique<BandsRegion>(std::move(root), space_, bound_);
  }

 private:
  dxp::Space space_;
  double bound_;
};

// The last model must not be much less sure of the seed's label than the first.
class Doubt : public dxp::Oracle {
 public:
  explicit Doubt(float most) : most_(most) {}
  Reads reads() const override { return Reads::kClasses; }
  std::string Describe() const override { return "the last model doubts what the first does not"; }
  float min_margin() const override { return most_; }

  // Optional: slopes let the search use gradients.
  dxp::Pressure Press(const dxp::Matrix& scores, const dxp::Reference& seed) const override {
    dxp::Pressure pressure = Oracle::Press(scores, seed);
    pressure.slopes = dxp::Matrix(scores.rows(), scores.columns);
    pressure.slopes[0][seed.label] += 1;
    pressure.slopes[scores.rows() - 1][seed.label] -= 1;
    return pressure;
  }

 private:
  dxp::Verdict Compare(const dxp::Matrix& scores, const dxp::Reference& seed) const override {
    const float loss =
        dxp::LeadOf(scores[0], seed.label) - dxp::LeadOf(scores[scores.rows() - 1], seed.label);
    using Kind = dxp::Verdict::Kind;
    return {loss > most_ ? Kind::kDisagreement : Kind::kAgreement, dxp::LabelsOf(scores), loss};
  }

  float most_;
};

}  // namespace

int main(int argc, char** argv) {
  dxp::RegisterConstraint("bands", [](const dxp::Space& space, std::optional<double> percent) {
    return std::make_unique<Bands>(space, std::min(100.0, percent.value_or(40)));
  });
  dxp::RegisterOracle("doubt", [](const dxp::OracleSpec& spec) {
    return std::make_unique<Doubt>(spec.tolerance.value_or(4));
  });
  return dxp::Main(argc, argv);
}
