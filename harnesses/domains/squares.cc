#include "harnesses/domains/squares.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "corpus/error.h"

namespace dxp {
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

}  // namespace dxp
