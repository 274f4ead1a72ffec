// Squares on an image, for the constraints that cover a part of it. Size alone does not keep the
// subject visible: ten by ten pixels can hide half of a digit. So squares may together cover only
// a share of the image's contrast, which is its distance from its median brightness.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "corpus/base/random.h"
#include "corpus/base/space.h"

namespace dxp::inline domains {

class Squares {
 public:
  // Throws an InputError that names `flag` if the side does not fit the image.
  Squares(Shape image, int side, int most, double share, const std::string& flag);

  int side() const { return side_; }
  int most() const { return most_; }

  // Returns the row and column of the corner of each square: at least one square, none
  // overlapping. Of a few random places, each square takes the one whose values have the
  // largest sum of `worth`.
  std::vector<int> Place(const Values& root, const std::function<float(size_t)>& worth,
                         Rng& rng) const;

  // Whether corners from a file are inside the image, apart, and few enough.
  bool Valid(const std::vector<int>& corners) const;

  // The indices of the squares' values, square by square and row by row.
  std::vector<size_t> Cover(std::span<const int> corners) const;

 private:
  Shape image_;
  int side_;
  int most_;
  double share_;
};

// Whether two images are the same outside `cover`.
bool SameOutside(const std::vector<size_t>& cover, const Values& root, Values values);

}  // namespace dxp::inline domains
