#include "harnesses/domains/sound/sound_constraints.h"

#include <fmt/format.h>

#include <cmath>

#include "corpus/base/error.h"

namespace dxp::inline domains {
namespace {

constexpr double kUsualSnr = 30;
constexpr double kUsualGain = 6;
constexpr double kLongestShift = 0.02;  // In seconds: a frame of most speech models.
constexpr double kGainSteps = 10;       // In a decibel.

double Power(const Values& samples) {
  double sum = 0;
  for (const double sample : samples) sum += sample * sample;
  return sum / static_cast<double>(samples.size());
}

double Amplitude(double decibels) { return std::pow(10, decibels / 20); }

// No sample moves by more than the noise's root mean square may be, so any point keeps the ratio.
class NoiseRegion : public Region {
 public:
  NoiseRegion(RootPtr seed, const Space& space, double snr)
      : Region({std::move(seed), {"snr", {{"snr", snr}}}}, space) {
    const auto radius = static_cast<float>(std::floor(std::sqrt(Power(root())) / Amplitude(snr)));
    box_ = {root(), root(), root(), radius, {1, std::ssize(root()), 1}, 1};
    for (float& low : box_.low) low = std::max(low - radius, space.low);
    for (float& high : box_.high) high = std::min(high + radius, space.high);
  }

  void Render(const Point& point, Values& values) const override { Settle(values = point); }

  Point PullBack(const Point& /*point*/, std::span<const float> gradient) const override {
    return {gradient.begin(), gradient.end()};
  }

  bool is_plain() const override { return true; }
  Point Locate(const Values& values) const override { return values; }

  bool Contains(const Values& values) const override {
    return std::ranges::equal(
        values, root(), [&](float now, float was) { return std::abs(now - was) <= box_.radius; });
  }
};

// Its parameters, which a rule records, are the gain in steps and the shift in samples. The box
// scales both to -1..1.
class GainRegion : public Region {
 public:
  GainRegion(RootPtr seed, const Space& space, double decibels, const std::vector<int>& parameters)
      : Region({std::move(seed), {"gain", {{"gain", decibels}}, parameters}}, space),
        most_{std::floor(decibels * kGainSteps), std::floor(kLongestShift * space.rate)} {
    // A louder sound must not clip.
    const auto [low, high] = std::ranges::minmax(root());
    const double room = 20 * kGainSteps * std::log10(space.high / std::max({-low, high, 1.0F}));
    box_ = {{-1, -1},
            {static_cast<float>(std::clamp(std::floor(room) / most_[0], 0.0, 1.0)), 1},
            {0, 0},
            1,
            {1, 2, 1}};
  }

  Origin OriginAt(const Point& point) const override {
    Origin result = origin();
    result.rule.parameters = {Parameter(point, 0), Parameter(point, 1)};
    return result;
  }

  void Render(const Point& point, Values& values) const override {
    const double gain = Amplitude(Parameter(point, 0) / kGainSteps);
    const int64_t shift = Parameter(point, 1);
    values.assign(root().size(), 0);
    for (int64_t i = std::max<int64_t>(0, shift);
         i < std::ssize(values) + std::min<int64_t>(0, shift); ++i)
      values[i] = gain * root()[i - shift];
    Settle(values);
  }

  // A waveform turns many times within a shift, so only the gain has a slope of any use.
  Point PullBack(const Point& point, std::span<const float> gradient) const override {
    Values values;
    Render(point, values);
    const double by_decibel =
        std::log(10) / 20 * std::inner_product(values.begin(), values.end(), gradient.begin(), 0.0);
    return {static_cast<float>(by_decibel * most_[0] / kGainSteps), 0};
  }

  Point Locate(const Values& /*values*/) const override {
    Point point = box_.rest;
    for (size_t i = 0; i < origin().rule.parameters.size(); ++i)
      point[i] =
          std::clamp<float>(origin().rule.parameters[i] / most_.at(i), box_.low[i], box_.high[i]);
    return point;
  }

  bool Contains(const Values& values) const override {
    Values rendered;
    Render(Locate(values), rendered);
    return rendered == values;
  }

 private:
  int Parameter(const Point& point, size_t i) const { return std::lround(point[i] * most_.at(i)); }

  std::array<double, 2> most_;
};

class OfSound : public Constraint {
 public:
  OfSound(std::string name, Space space, double bound)
      : name_(std::move(name)), space_(std::move(space)), bound_(bound) {}

  std::string name() const override { return name_; }

  std::string Describe() const override {
    if (name_ == "snr")
      return fmt::format("noise at a signal-to-noise ratio of at least {:g} dB", bound_);
    return fmt::format("up to {:g} dB louder or quieter, and up to {:g} ms earlier or later",
                       bound_, 1000 * kLongestShift);
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    if (name_ == "snr") return std::make_unique<NoiseRegion>(std::move(root), space_, bound_);
    if (parameters.size() > 2) return nullptr;
    return std::make_unique<GainRegion>(std::move(root), space_, bound_, parameters);
  }

 private:
  std::string name_;
  Space space_;
  double bound_;
};

}  // namespace

std::unique_ptr<Constraint> MakeNoise(const Space& space, std::optional<double> snr) {
  constexpr double kFinest = 90;
  if (snr > kFinest) throw InputError("-snr={} allows no change to 16-bit samples.", *snr);
  return std::make_unique<OfSound>("snr", space, snr.value_or(kUsualSnr));
}

std::unique_ptr<Constraint> MakeGain(const Space& space, std::optional<double> decibels) {
  constexpr double kMost = 60;
  if (decibels && !(*decibels >= 1 / kGainSteps && *decibels <= kMost))
    throw InputError("-gain must be from {} to {} decibels.", 1 / kGainSteps, kMost);
  return std::make_unique<OfSound>("gain", space, decibels.value_or(kUsualGain));
}

std::string DescribeSoundChange(const Input& input, int rate) {
  const auto& [root, rule] = input.origin;
  if (rule.constraint == "gain" && rule.parameters.size() == 2) {
    return fmt::format("gain {:+.1f} dB, shifted by {:+.1f} ms", rule.parameters[0] / kGainSteps,
                       1000.0 * rule.parameters[1] / rate);
  }
  Values noise(input.values.size());
  std::ranges::transform(input.values, root->values, noise.begin(), std::minus());
  return fmt::format("noise at an SNR of {:.1f} dB",
                     10 * std::log10(Power(root->values) / Power(noise)));
}

}  // namespace dxp::inline domains
