// Operations on an unrounded image of `shape` (height, width, channels).
#pragma once

#include "corpus/space.h"

namespace dxp {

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

}  // namespace dxp
