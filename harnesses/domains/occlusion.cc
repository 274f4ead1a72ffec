// Anything may appear inside one square. The parameters are its values.
#include <fmt/format.h>

#include "harnesses/domains/built_in.h"
#include "harnesses/domains/squares.h"

namespace dxp {
namespace {

constexpr double kHiddenShare = 0.15;

class OcclusionRegion : public Region {
 public:
  OcclusionRegion(RootPtr seed, const Space& space, const Squares& squares,
                  const std::vector<int>& corner)
      : Region({std::move(seed), {"occl", {{"occl", squares.side()}}, corner}}, space),
        cover_(squares.Cover(corner)) {
    box_ = {Point(cover_.size(), space.low),
            Point(cover_.size(), space.high),
            Gather(root()),
            (space.high - space.low) / 2,
            {squares.side(), squares.side(), space.shape[2]}};
  }

  void Render(const Point& point, Values& values) const override {
    Values patch = point;
    Settle(patch);
    values = root();
    for (size_t i = 0; i < cover_.size(); ++i) values[cover_[i]] = patch[i];
  }

  Point PullBack(const Point& /*point*/, std::span<const float> gradient) const override {
    return Gather(gradient);
  }

  Point Locate(const Values& values) const override { return Gather(values); }

  bool Contains(const Values& values) const override { return SameOutside(cover_, root(), values); }

 private:
  Point Gather(std::span<const float> values) const {
    Point point(cover_.size());
    for (size_t i = 0; i < cover_.size(); ++i) point[i] = values[cover_[i]];
    return point;
  }

  std::vector<size_t> cover_;
};

class Occlusion : public Constraint {
 public:
  Occlusion(const Space& space, int side)
      : space_(space), squares_(space.shape, side, 1, kHiddenShare, "occl") {}

  std::string name() const override { return "occl"; }

  std::string Describe() const override {
    return fmt::format("anything inside one {0}x{0} square", squares_.side());
  }

  bool takes_hint() const override { return true; }

  std::vector<int> Place(const Root& root, std::span<const float> hint, Rng& rng) const override {
    const auto worth = [&](size_t i) {
      return hint.empty() ? 0
                          : hint[i] * ((hint[i] > 0 ? space_.high : space_.low) - root.values[i]);
    };
    return squares_.Place(root.values, worth, rng);
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    if (!squares_.Valid(parameters)) return nullptr;
    return std::make_unique<OcclusionRegion>(std::move(root), space_, squares_, parameters);
  }

 private:
  Space space_;
  Squares squares_;
};

}  // namespace

// DeepXplore's 50 pixels of a photograph's 224. Its 10 of a digit's 28 can draw another digit.
std::unique_ptr<Constraint> MakeOcclusion(const Space& space, std::optional<double> bound) {
  const int64_t size = std::min(space.shape[0], space.shape[1]);
  const int64_t side = std::max<int64_t>(1, size * 50 / 224);
  return std::make_unique<Occlusion>(space, bound.value_or(side));
}

}  // namespace dxp
