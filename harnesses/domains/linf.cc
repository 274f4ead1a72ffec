// Every value may move by a bounded amount. The parameters are the values themselves.
#include <fmt/format.h>

#include <cmath>

#include "harnesses/domains/built_in.h"

namespace dxp::inline domains {
namespace {

class LinfRegion : public Region {
 public:
  LinfRegion(RootPtr seed, const Space& space, double bound, bool holds_whole)
      : Region({std::move(seed), {"linf", {{"linf", bound}}}}, space) {
    const auto radius = static_cast<float>(bound);
    box_ = {root(), root(), root(), radius, {1, std::ssize(root()), 1}};
    if (space.kind == InputKind::kImage) box_.grid = space.shape;
    for (float& low : box_.low) low = std::max(low - radius, space.low);
    for (float& high : box_.high) high = std::min(high + radius, space.high);
    for (size_t i = 0; holds_whole && i < root().size(); ++i) {
      if (root()[i] == std::floor(root()[i])) box_.low[i] = box_.high[i] = root()[i];
    }
    box_.grain = space.whole ? 1 : 0;
    if (space.whole) return;
    // A sum of floats may round outwards.
    for (size_t i = 0; i < root().size(); ++i) {
      for (float* edge : {&box_.low[i], &box_.high[i]}) {
        while (std::abs(double{*edge} - root()[i]) > bound)
          *edge = std::nextafter(*edge, root()[i]);
      }
    }
  }

  void Render(const Point& point, Values& values) const override {
    values = point;
    Settle(values);
  }

  Point PullBack(const Point& /*point*/, std::span<const float> gradient) const override {
    return {gradient.begin(), gradient.end()};
  }

  bool is_plain() const override { return true; }

  Point Locate(const Values& values) const override { return values; }

  bool Contains(const Values& values) const override {
    size_t inside = 0;
    for (size_t i = 0; i < values.size(); ++i)
      inside +=
          static_cast<int>(values[i] >= box_.low[i]) & static_cast<int>(values[i] <= box_.high[i]);
    return inside == values.size();
  }
};

class Linf : public Constraint {
 public:
  Linf(Space space, double bound, bool holds_whole)
      : space_(std::move(space)), bound_(bound), holds_whole_(holds_whole) {}

  std::string name() const override { return "linf"; }

  std::string Describe() const override {
    return fmt::format("each value moves by at most {:.6g}{}", bound_,
                       holds_whole_ ? ", but whole ones may be ids, and stay" : "");
  }

  std::unique_ptr<Region> Open(RootPtr root,
                               const std::vector<int>& /*parameters*/) const override {
    return std::make_unique<LinfRegion>(std::move(root), space_, bound_, holds_whole_);
  }

 private:
  Space space_;
  double bound_;
  bool holds_whole_;
};

// Faint noise in either case: line art bears more than a photograph.
double DefaultBound(const Space& space) {
  if (space.kind == InputKind::kImage) return space.shape[2] == 1 ? 16 : 8;
  const double share = (double{space.high} - space.low) / 32;
  return space.whole ? std::max(1.0, std::round(share)) : share;
}

}  // namespace

std::unique_ptr<Constraint> MakeLinf(const Space& space, std::optional<double> bound) {
  return std::make_unique<Linf>(space, bound.value_or(DefaultBound(space)), /*holds_whole=*/false);
}

std::unique_ptr<Constraint> MakeLinfOfFractions(const Space& space, std::optional<double> bound) {
  return std::make_unique<Linf>(space, bound.value_or(DefaultBound(space)), /*holds_whole=*/true);
}

}  // namespace dxp::inline domains
