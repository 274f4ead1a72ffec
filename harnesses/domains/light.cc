// One offset is added to every pixel.
#include <fmt/format.h>

#include <cmath>

#include "harnesses/domains/built_in.h"

namespace dxp::inline domains {
namespace {

class LightRegion : public Region {
 public:
  LightRegion(RootPtr seed, const Space& space, float bound)
      : Region({std::move(seed), {"light", {{"light", bound}}}}, space) {
    box_ = {{-bound}, {bound}, {0}, bound, {1, 1, 1}};
  }

  void Render(const Point& point, Values& values) const override {
    values = root();
    const float offset = std::round(point[0]);
    for (float& value : values) value += offset;
    Settle(values);
  }

  Point PullBack(const Point& point, std::span<const float> gradient) const override {
    float sum = 0;
    for (size_t i = 0; i < gradient.size(); ++i) {
      const float value = root()[i] + point[0];
      if (value >= space().low && value <= space().high) sum += gradient[i];
    }
    return {sum};
  }

  // Clipping only shrinks a change, so the largest is the offset.
  Point Locate(const Values& values) const override {
    float offset = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const float change = values[i] - root()[i];
      if (std::abs(change) > std::abs(offset)) offset = change;
    }
    return {offset};
  }

  bool Contains(const Values& values) const override {
    const Point point = Locate(values);
    Values expected;
    Render(point, expected);
    return std::abs(point[0]) <= box_.radius && expected == values;
  }
};

class Light : public Constraint {
 public:
  Light(Space space, float bound) : space_(std::move(space)), bound_(bound) {}

  std::string name() const override { return "light"; }

  std::string Describe() const override {
    return fmt::format("all pixels get one offset of at most {}", bound_);
  }

  std::unique_ptr<Region> Open(RootPtr root,
                               const std::vector<int>& /*parameters*/) const override {
    return std::make_unique<LightRegion>(std::move(root), space_, bound_);
  }

 private:
  Space space_;
  float bound_;
};

}  // namespace

std::unique_ptr<Constraint> MakeLight(const Space& space, std::optional<double> bound) {
  return std::make_unique<Light>(space, bound.value_or(64));
}

}  // namespace dxp::inline domains
