// Changes that a camera meets (conditions.h). A point holds the amount of each effect in percent,
// and one bound limits them all.
//
// The amounts cannot be read back from the pixels, so the rule's parameters record them: first the
// lineage's pattern, then each amount in hundredths of a percent.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "corpus/base/error.h"
#include "harnesses/domains/built_in.h"
#include "harnesses/domains/conditions.h"

namespace dxp::inline domains {
namespace {

constexpr int kDefaultPercent = 100;
constexpr int kMostPercent = 250;  // Beyond it, a shadow is all but black.
constexpr int kTicksPerPercent = 100;

int Ticks(float percent) { return static_cast<int>(std::lround(percent * kTicksPerPercent)); }

int LeastPercent(int effect, int bound) { return effect < kShadow ? -bound : 0; }

// Rounded as the origin is, so that a file's parameters give its pixels again.
Amounts AmountsAt(const Point& point) {
  Amounts amounts{};
  std::ranges::transform(point, amounts.begin(), [](float percent) {
    return static_cast<float>(Ticks(percent)) / (100 * kTicksPerPercent);
  });
  return amounts;
}

class NaturalRegion : public Region {
 public:
  NaturalRegion(RootPtr seed, const Space& space, int bound, const std::vector<int>& parameters)
      : Region({std::move(seed), {"natural", {{"natural", bound}}, parameters}}, space),
        conditions_(root(), space.shape, parameters[0]) {
    const auto radius = static_cast<float>(bound);
    box_ = {{}, Point(kEffects, radius), Point(kEffects, 0), radius, {1, kEffects, 1}};
    for (int effect = 0; effect < kEffects; ++effect) {
      box_.low.push_back(LeastPercent(effect, bound));
      recorded_.push_back(static_cast<float>(parameters[1 + effect]) / kTicksPerPercent);
    }
  }

  Origin OriginAt(const Point& point) const override {
    Origin result = origin();
    std::ranges::transform(point, result.rule.parameters.begin() + 1, Ticks);
    return result;
  }

  void Render(const Point& point, Values& values) const override {
    values = conditions_.Apply(AmountsAt(point));
    Settle(values);
  }

  Point PullBack(const Point& point, std::span<const float> gradient) const override {
    const Values here = conditions_.Apply(AmountsAt(point));
    Point slopes(kEffects);
    for (int effect = 0; effect < kEffects; ++effect) {
      const float step = point[effect] + 1 <= box_.high[effect] ? 1 : -1;
      Point moved = point;
      moved[effect] += step;
      const Values there = conditions_.Apply(AmountsAt(moved));
      float change = 0;
      for (size_t i = 0; i < here.size(); ++i) change += (there[i] - here[i]) * gradient[i];
      slopes[effect] = change / step;
    }
    return slopes;
  }

  Point Locate(const Values& /*values*/) const override { return recorded_; }

  // Another machine's arithmetic may round a value the other way. That cannot add up, since
  // children are rendered from the root.
  bool Contains(const Values& values) const override {
    constexpr float kRounding = 0.51F;
    return std::ranges::equal(values, conditions_.Apply(AmountsAt(recorded_)),
                              [](float a, float b) { return std::abs(a - b) <= kRounding; });
  }

 private:
  Conditions conditions_;
  Point recorded_;
};

class Natural : public Constraint {
 public:
  Natural(Space space, int bound) : space_(std::move(space)), bound_(bound) {}

  std::string name() const override { return "natural"; }

  std::string Describe() const override {
    return fmt::format(
        "shift, rotation, scale, brightness, contrast, shadow, fog, blur and noise, each at up to "
        "{}% of its usual limit",
        bound_);
  }

  std::vector<int> Place(const Root& /*root*/, std::span<const float> /*hint*/,
                         Rng& rng) const override {
    std::vector<int> parameters(1 + kEffects);
    parameters[0] = static_cast<int>(rng.Below(1 << 30));
    return parameters;
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    if (parameters.size() != 1 + kEffects) return nullptr;
    for (int effect = 0; effect < kEffects; ++effect) {
      const int ticks = parameters[1 + effect];
      if (ticks < Ticks(LeastPercent(effect, bound_)) || ticks > Ticks(bound_)) return nullptr;
    }
    return std::make_unique<NaturalRegion>(std::move(root), space_, bound_, parameters);
  }

 private:
  Space space_;
  int bound_;
};

}  // namespace

std::string DescribeNatural(const Rule& rule, const Space& space) {
  if (rule.parameters.size() != 1 + kEffects) return "";
  Point point(rule.parameters.begin() + 1, rule.parameters.end());
  for (float& ticks : point) ticks /= kTicksPerPercent;
  return DescribeEffects(AmountsAt(point), space.shape);
}

std::unique_ptr<Constraint> MakeNatural(const Space& space, std::optional<double> bound) {
  if (bound > kMostPercent) {
    throw InputError("-natural={} would leave little of an image. Use at most {}.", *bound,
                     kMostPercent);
  }
  return std::make_unique<Natural>(space, static_cast<int>(bound.value_or(kDefaultPercent)));
}

}  // namespace dxp::inline domains
