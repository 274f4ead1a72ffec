#include "harnesses/domains/squares.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "corpus/base/error.h"
#include "harnesses/domains/built_in.h"

namespace dxp::inline domains {
namespace {

Values Contrast(const Values& image) {
  Values contrast = image;
  const auto middle = contrast.begin() + (std::ssize(contrast) / 2);
  std::ranges::nth_element(contrast, middle);
  const float median = *middle;
  std::ranges::transform(image, contrast.begin(),
                         [&](float value) { return std::abs(value - median); });
  return contrast;
}

// Anything may appear inside one square. The parameters are its values.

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

// A few small squares are darkened, like dirt on a lens. A square's parameter is the share of its
// brightness that is left.

constexpr int kMostSquares = 3;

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

Squares::Squares(Shape image, int side, int most, double share, const std::string& flag)
    : image_(std::move(image)), side_(side), most_(most), share_(share) {
  if (side > std::min(image_[0], image_[1])) {
    throw InputError("-{}={} is larger than the images, which are {}.", flag, side,
                     Describe(InputKind::kImage, image_));
  }
}

std::vector<int> Squares::Place(const Values& root, const std::function<float(size_t)>& worth,
                                Rng& rng) const {
  constexpr int kTries = 16;
  const Values contrast = Contrast(root);
  double allowed = share_ * std::accumulate(contrast.begin(), contrast.end(), 0.0);
  std::vector<int> corners;
  for (int square = 0; square < most_; ++square) {
    struct Choice {
      double excess = std::numeric_limits<double>::infinity();
      double worth = 0;
      double hidden = 0;
      std::vector<int> corners;
    } best;
    // The first square needs a place, so it looks for longer if none is allowed.
    for (int i = 0; i < kTries || (square == 0 && best.excess > 0 && i < 16 * kTries); ++i) {
      Choice choice{.corners = corners};
      choice.corners.push_back(rng.Below(image_[0] - side_ + 1));
      choice.corners.push_back(rng.Below(image_[1] - side_ + 1));
      if (!Valid(choice.corners)) continue;
      for (const size_t index : Cover(std::span(choice.corners).last(2))) {
        choice.hidden += contrast[index];
        choice.worth += worth(index);
      }
      choice.excess = std::max(0.0, choice.hidden - allowed);
      if (std::pair(choice.excess, -choice.worth) < std::pair(best.excess, -best.worth)) {
        best = std::move(choice);
      }
    }
    if (square > 0 && (best.excess > 0 || best.worth <= 0)) break;
    corners = best.corners;
    allowed -= best.hidden;
  }
  return corners;
}

bool Squares::Valid(const std::vector<int>& corners) const {
  if (corners.empty() || corners.size() % 2 != 0 || std::ssize(corners) > 2 * most_) return false;
  for (size_t i = 0; i < corners.size(); ++i) {
    if (corners[i] < 0 || corners[i] > image_[i % 2] - side_) return false;
  }
  for (size_t i = 0; i < corners.size(); i += 2) {
    for (size_t j = 0; j < i; j += 2) {
      if (std::abs(corners[i] - corners[j]) < side_ &&
          std::abs(corners[i + 1] - corners[j + 1]) < side_) {
        return false;
      }
    }
  }
  return true;
}

std::vector<size_t> Squares::Cover(std::span<const int> corners) const {
  const int64_t run = side_ * image_[2];
  std::vector<size_t> cover(corners.size() / 2 * side_ * run);
  auto next = cover.begin();
  for (size_t i = 0; i < corners.size(); i += 2) {
    for (int row = corners[i]; row < corners[i] + side_; ++row, next += run) {
      std::iota(next, next + run, ((row * image_[1]) + corners[i + 1]) * image_[2]);
    }
  }
  return cover;
}

bool SameOutside(const std::vector<size_t>& cover, const Values& root, Values values) {
  for (const size_t index : cover) values[index] = root[index];
  return values == root;
}

// DeepXplore's 50 pixels of a photograph's 224. Its 10 of a digit's 28 can draw another digit.
std::unique_ptr<Constraint> MakeOcclusion(const Space& space, std::optional<double> bound) {
  const int64_t size = std::min(space.shape[0], space.shape[1]);
  const int64_t side = std::max<int64_t>(1, size * 50 / 224);
  return std::make_unique<Occlusion>(space, bound.value_or(side));
}

// 4 pixels of a digit's 28, and a smaller share of a larger image.
std::unique_ptr<Constraint> MakeBlackout(const Space& space, std::optional<double> bound) {
  const int64_t size = std::min(space.shape[0], space.shape[1]);
  const int64_t side = std::max(std::clamp<int64_t>(size / 7, 1, 4), size / 12);
  return std::make_unique<Blackout>(space, bound.value_or(side));
}

}  // namespace dxp::inline domains
