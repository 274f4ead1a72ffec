#include "harnesses/models/graph/resize.h"

#include <ATen/ATen.h>

#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/resampler.h"
#include "harnesses/models/graph/scores.h"

namespace dxp::inline graph {

Values ResizeImage(const Values& image, const Shape& shape, int64_t height, int64_t width,
                   bool keep_aspect) {
  PrepareThread();
  const std::span<const float> values = image;
  at::Tensor pixels = Stack({&values, 1}).view(shape);
  if (keep_aspect) {
    const int64_t rows = std::clamp<int64_t>(shape[1] * height / width, 1, shape[0]);
    const int64_t columns = std::clamp<int64_t>(shape[0] * width / height, 1, shape[1]);
    pixels =
        pixels.narrow(0, (shape[0] - rows) / 2, rows).narrow(1, (shape[1] - columns) / 2, columns);
  }
  pixels = at::_upsample_bilinear2d_aa(pixels.permute({2, 0, 1}).unsqueeze(0), {height, width},
                                       /*align_corners=*/false);
  return ToMatrix(pixels.permute({0, 2, 3, 1}).round().clamp(0, 255).reshape({1, -1}), 1).data;
}

Values ResizeAsSteps(const Values& image, const Shape& shape, const Preprocessing& steps) {
  PrepareThread();
  const std::span<const float> values = image;
  const Shape size = steps.Resized(shape[0], shape[1]);
  at::Tensor pixels = Resampler(shape, size, steps.filter.value_or(Filter::kBilinear))(
      Stack({&values, 1}).view(shape).unsqueeze(0));
  for (size_t axis = 0; axis < size.size(); ++axis) {
    const int64_t spare = size[axis] - steps.resize[axis];
    const int64_t start = steps.crop.empty() ? spare / 2
                                             : steps.CropStart(axis, size[axis]) -
                                                   steps.CropStart(axis, steps.resize[axis]);
    pixels = pixels.narrow(axis + 1, std::clamp<int64_t>(start, 0, spare), steps.resize[axis]);
  }
  return ToMatrix(pixels.reshape({1, -1}), 1).data;
}

}  // namespace dxp::inline graph
