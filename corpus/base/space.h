#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace dxp::inline formats {
class Codec;
}

namespace dxp::inline base {

// One input in the user's units. An image is stored row by row, with its channels interleaved.
using Values = std::vector<float>;
using Shape = std::vector<int64_t>;

inline int64_t Volume(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

enum class InputKind {
  kImage,
  kTensor,
  kTable,  // To a model, a tensor of one dimension.
  kSet,    // Likewise, of zeros and ones; but its Values are the sorted places of the ones.
};

// What all inputs of a campaign have in common.
struct Space {
  InputKind kind = InputKind::kImage;
  Shape shape;  // For an image: height, width, channels.
  float low = 0;
  float high = 255;
  bool whole = true;                   // Whether values are whole numbers.
  std::shared_ptr<const Codec> codec;  // For tables and sets.

  int64_t size() const { return Volume(shape); }
};

// "1x28x28", with "N" for a dimension that is not fixed.
std::string Describe(const Shape& shape);

// "640x480 RGB", or "a 49x40 tensor".
std::string Describe(InputKind kind, const Shape& shape);

}  // namespace dxp::inline base
