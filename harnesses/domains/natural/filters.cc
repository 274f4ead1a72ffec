#include "harnesses/domains/natural/filters.h"

#include <algorithm>
#include <cmath>

namespace dxp {
namespace {

// A sampled Gaussian does nothing until it is half a pixel wide, which would leave a sharp image
// no gradient. Three taps applied again and again have none of that, and tend to a Gaussian.
std::vector<float> Kernel(float variance) {
  constexpr float kNegligible = 1e-5F;
  const int passes = static_cast<int>(std::ceil(2 * variance));
  const float side = variance / (2 * passes);
  std::vector<float> kernel{1};
  for (int pass = 0; pass < passes; ++pass) {
    std::vector<float> wider(kernel.size() + 2);
    for (size_t i = 0; i < kernel.size(); ++i) {
      wider[i] += side * kernel[i];
      wider[i + 1] += (1 - (2 * side)) * kernel[i];
      wider[i + 2] += side * kernel[i];
    }
    const int cut = wider[0] < kNegligible ? 1 : 0;
    kernel.assign(wider.begin() + cut, wider.end() - cut);
  }
  return kernel;
}

// Convolves a line of `count` items, each of `stride` values.
void Convolve(const std::vector<float>& kernel, int64_t count, int64_t stride, float* line,
              Values& padded) {
  const int64_t reach = std::ssize(kernel) / 2;
  const int64_t size = count * stride;
  padded.resize(size + (2 * reach * stride));
  std::copy_n(line, size, &padded[reach * stride]);
  for (int64_t i = 0; i < reach; ++i) {
    std::copy_n(line, stride, &padded[i * stride]);
    std::copy_n(line + size - stride, stride, &padded[size + ((reach + i) * stride)]);
  }
  std::fill_n(line, size, 0);
  for (size_t tap = 0; tap < kernel.size(); ++tap) {
    const float* from = &padded[tap * stride];
    const float weight = kernel[tap];
    for (int64_t i = 0; i < size; ++i) line[i] += weight * from[i];
  }
}

// Repeating the outermost pixels instead would draw streaks that no photograph has.
float Mirror(float place, float last) {
  place = std::max(place, -1 - place);
  place = std::min(place, (2 * last) + 1 - place);
  return std::clamp(place, 0.0F, last);
}

}  // namespace

Values Warp(const Values& image, const Shape& shape, const Motion& motion) {
  const int64_t height = shape[0];
  const int64_t width = shape[1];
  const int64_t depth = shape[2];
  const float last_x = width - 1;
  const float last_y = height - 1;
  const float cosine = std::cos(motion.clockwise) / motion.scale;
  const float sine = std::sin(motion.clockwise) / motion.scale;
  const auto mix = [](float a, float b, float share) { return a + (share * (b - a)); };
  Values warped(image.size());
  float* next = warped.data();
  for (int64_t row = 0; row < height; ++row) {
    const float v = row - (last_y / 2) - motion.down;
    for (int64_t column = 0; column < width; ++column) {
      const float u = column - (last_x / 2) - motion.right;
      const float x = Mirror((last_x / 2) + (cosine * u) + (sine * v), last_x);
      const float y = Mirror((last_y / 2) - (sine * u) + (cosine * v), last_y);
      const auto left = static_cast<int64_t>(x);
      const auto top = static_cast<int64_t>(y);
      const int64_t right = left + 1 < width ? depth : 0;
      const int64_t below = top + 1 < height ? width * depth : 0;
      const float* from = &image[((top * width) + left) * depth];
      for (int64_t channel = 0; channel < depth; ++channel, ++from) {
        *next++ = mix(mix(from[0], from[right], x - left),
                      mix(from[below], from[below + right], x - left), y - top);
      }
    }
  }
  return warped;
}

void Blur(const Shape& shape, float variance, Values& image) {
  if (variance <= 0) return;
  const std::vector<float> kernel = Kernel(variance);
  const int64_t run = shape[1] * shape[2];
  Values padded;
  Convolve(kernel, shape[0], run, image.data(), padded);
  for (int64_t row = 0; row < shape[0]; ++row) {
    Convolve(kernel, shape[1], shape[2], &image[row * run], padded);
  }
}

}  // namespace dxp
