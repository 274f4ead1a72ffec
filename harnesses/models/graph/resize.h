#pragma once

#include "corpus/base/space.h"

namespace dxp::inline graph {

// Scales an 8-bit image of `shape` (height, width, channels) with an anti-aliased bilinear filter.
// With `keep_aspect` it takes the largest centred part that has the proportions of the result.
Values ResizeImage(const Values& image, const Shape& shape, int64_t height, int64_t width,
                   bool keep_aspect);

}  // namespace dxp::inline graph
