// A few small squares are darkened, like dirt on a lens. A square's parameter is the share of its
// brightness that is left.
#include <fmt/format.h>

#include "harnesses/domains/built_in.h"
#include "harnesses/domains/squares.h"

namespace dxp {
namespace {

constexpr int kMostSquares = 3;
constexpr double kHiddenShare = 0.15;

class BlackoutRegion : public Region {
 public:
  BlackoutRegion(RootPtr seed, const Space& space, const Squares& squares,
                 const std::vector<int>& corners)
      : Region({std::move(seed), {"blackout", {{"blackout", squares.side()}}, corners}}, space),
        cover_(squares.Cover(corners)) {
    const int64_t count = std::ssize(corners) / 2;
    area_ = cover_.size() / count;
    box_ = {Point(count, 0), Point(count, 1), Point(count, 1), 1, {1, count, 1}};
  }

  void Render(const Point& point, Values& values) const override {
    values = root();
    for (size_t i = 0; i < cover_.size(); ++i) values[cover_[i]] *= point[i / area_];
    Settle(values);
  }

  Point PullBack(const Point& /*point*/, std::span<const float> gradient) const override {
    return Project(gradient);
  }

  Point Locate(const Values& values) const override {
    Point point = Project(values);
    const Point whole = Project(root());
    for (size_t i = 0; i < point.size(); ++i) point[i] = whole[i] > 0 ? point[i] / whole[i] : 1;
    return point;
  }

  bool Contains(const Values& values) const override {
    return SameOutside(cover_, root(), values) &&
           std::ranges::all_of(cover_, [&](size_t i) { return values[i] <= root()[i]; });
  }

 private:
  // The dot product with the root, square by square.
  Point Project(std::span<const float> values) const {
    Point sums(box_.rest.size());
    for (size_t i = 0; i < cover_.size(); ++i) {
      sums[i / area_] += values[cover_[i]] * root()[cover_[i]];
    }
    return sums;
  }

  std::vector<size_t> cover_;
  size_t area_ = 1;
};

class Blackout : public Constraint {
 public:
  Blackout(const Space& space, int side)
      : space_(space), squares_(space.shape, side, kMostSquares, kHiddenShare, "blackout") {}

  std::string name() const override { return "blackout"; }

  std::string Describe() const override {
    return fmt::format("up to {0} squares of {1}x{1} are darkened", kMostSquares, squares_.side());
  }

  bool takes_hint() const override { return true; }

  // Without a hint, any place with something to darken is as good as another.
  std::vector<int> Place(const Root& root, std::span<const float> hint, Rng& rng) const override {
    const auto worth = [&](size_t i) { return root.values[i] * (hint.empty() ? 1 : -hint[i]); };
    return squares_.Place(root.values, worth, rng);
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    if (!squares_.Valid(parameters)) return nullptr;
    return std::make_unique<BlackoutRegion>(std::move(root), space_, squares_, parameters);
  }

 private:
  Space space_;
  Squares squares_;
};

}  // namespace

// 4 pixels of a digit's 28, and a smaller share of a larger image.
std::unique_ptr<Constraint> MakeBlackout(const Space& space, std::optional<double> bound) {
  const int64_t size = std::min(space.shape[0], space.shape[1]);
  const int64_t side = std::max(std::clamp<int64_t>(size / 7, 1, 4), size / 12);
  return std::make_unique<Blackout>(space, bound.value_or(side));
}

}  // namespace dxp
