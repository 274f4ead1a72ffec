#pragma once

#include "harnesses/models/api/spec.h"

namespace dxp::inline graph {

// Scales an 8-bit image of `shape` (height, width, channels) with an anti-aliased bilinear filter.
// With `keep_aspect` it takes the largest centred part that has the proportions of the result.
Values ResizeImage(const Values& image, const Shape& shape, int64_t height, int64_t width,
                   bool keep_aspect);

// Brings such an image to the size `steps.resize`, so that the steps make the same of the result as
// of the image itself.
Values ResizeAsSteps(const Values& image, const Shape& shape, const Preprocessing& steps);

}  // namespace dxp::inline graph
