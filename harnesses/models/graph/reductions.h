#pragma once

// Figures of whole tensors, on the reduction kernels. None has a gradient.

#include <ATen/ATen.h>

namespace dxp::inline graph {

// The least and the largest value. Both are NaN if any value is, and 0 if there is none.
std::pair<float, float> Extremes(const at::Tensor& values);

// The largest magnitude, or NaN if there is one.
float Largest(const at::Tensor& values);
float LargestGap(const at::Tensor& first, const at::Tensor& second);
inline bool AllFinite(const at::Tensor& values) { return std::isfinite(Largest(values)); }

// Where the first of the largest values lies in the flattened tensor, which must not be empty.
int64_t PlaceOfLargest(const at::Tensor& values);

// For tensors of rows x channels x positions, sums over the positions.
struct SquareSums {
  SquareSums(const at::Tensor& actual, const at::Tensor& expected);

  at::Tensor sizes;   // Of the squares of the expected values.
  at::Tensor errors;  // Of the squares of the differences.
};

// The values as floats, stored in the order of `other`, which has their shape.
at::Tensor StoredLike(const at::Tensor& other, const at::Tensor& values);

}  // namespace dxp::inline graph
