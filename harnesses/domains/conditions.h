// The same context under other conditions: the camera stands a little differently, the light and
// the weather change, the lens blurs and the sensor adds noise.
#pragma once

#include <array>
#include <cstdint>

#include "corpus/base/space.h"

namespace dxp::inline domains {

// Operations on an unrounded image of `shape` (height, width, channels).

// Turns and scales about the centre, then shifts.
struct Motion {
  float right = 0;  // In pixels.
  float down = 0;
  float clockwise = 0;  // In radians.
  float scale = 1;
};

// Samples bilinearly, and mirrors the image at its edges. Without motion it changes nothing.
Values Warp(const Values& image, const Shape& shape, const Motion& motion);

// A nearly Gaussian blur whose variance, in square pixels, is `variance` however small that is.
void Blur(const Shape& shape, float variance, Values& image);

// Origins record amounts in this order. Those from kShadow on cannot be negative.
enum Effect {
  kRight,
  kDown,
  kRotation,
  kScale,
  kBrightness,
  kContrast,
  kShadow,
  kFog,
  kBlur,
  kNoise,
  kEffects,
};

// How strong each effect is: 0 for none, and 1 for the most that the default bound allows.
using Amounts = std::array<float, kEffects>;

// Each effect that is there, in pixels, degrees, levels or percent.
std::string DescribeEffects(const Amounts& amounts, const Shape& shape);

class Conditions {
 public:
  // `pattern` decides where the shadow falls and what the noise looks like. The root must outlive
  // this object.
  Conditions(const Values& root, Shape shape, uint64_t pattern);

  // The image, clipped to 0..255 but not rounded. Without any effect it is the root.
  Values Apply(const Amounts& amounts) const;

 private:
  const Values* root_;
  Shape shape_;
  float mean_;
  Values shade_;  // For each pixel, from 0 in the light to 1 in the shadow.
  Values grain_;  // For each value, from -1 to 1.
};

}  // namespace dxp::inline domains
