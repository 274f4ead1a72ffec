#pragma once

// A network of linear layers, ReLUs and poolings is linear wherever no ReLU changes its sign and
// no max-pool its winner. This gives the borders of the piece that an input lies in.

#include <span>
#include <vector>

#include "corpus/base/space.h"

namespace dxp::inline model_api {

// value + slopes · (x - input) is not negative within the piece.
struct Border {
  float value = 0;
  Values slopes;
};

// All methods may be called from several threads at once.
class Piecewise {
 public:
  virtual ~Piecewise() = default;

  // What each ReLU is given, at every position, layer by layer.
  virtual Values Relus(std::span<const float> input) const = 0;

  // The border at which one of those changes its sign.
  virtual Border BorderOf(std::span<const float> input, size_t relu) const = 0;

  // At most `most` borders in the layers before that ReLU's which `other` lies beyond, those of the
  // earliest layer first.
  virtual std::vector<Border> Crossed(std::span<const float> input, std::span<const float> other,
                                      size_t relu, size_t most) const = 0;
};

}  // namespace dxp::inline model_api
