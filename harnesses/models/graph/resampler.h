#pragma once

#include <ATen/core/Tensor.h>

#include "harnesses/models/api/spec.h"

namespace dxp::inline graph {

// Gives `rounded` the gradient of `values`.
at::Tensor StraightThrough(const at::Tensor& values, const at::Tensor& rounded);

// Resizes 8-bit images to the same bits as Pillow, differentiably.
class Resampler {
 public:
  // Both hold a height and a width.
  Resampler(const Shape& from, const Shape& to, Filter filter, at::Device device = at::kCPU);

  // Takes a batch of height x width x channels on that device, and keeps its type.
  at::Tensor operator()(const at::Tensor& images) const;

 private:
  // Each line of the result is a weighted sum of a few of the source's.
  struct Pass {
    int64_t axis = 0;
    at::Tensor starts;
    at::Tensor sources;
    at::Tensor weights;
  };

  std::vector<Pass> passes_;
};

}  // namespace dxp::inline graph
