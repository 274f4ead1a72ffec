// Rounding whose gradient is that of the identity, so that quantised and fp16 graphs have one.
#pragma once

#include <ATen/ATen.h>

#include "harnesses/models/graph/graph.h"
#include "harnesses/models/import/onnx/file/element_type.h"

namespace dxp::onnx {

// Has the values of `rounded` and the gradient of `exact`.
inline at::Tensor PassThrough(const at::Tensor& exact, const at::Tensor& rounded) {
  if (!exact.requires_grad()) return rounded;
  at::Tensor result = exact.clone();
  result.detach().copy_(rounded);
  return result;
}

// Clamps to a range of whole numbers. Unlike at::clamp, it passes the gradient of a value at an end
// of the range, such as a black pixel.
inline at::Tensor Saturate(const at::Tensor& values, const TypeInfo& type) {
  if (!values.requires_grad()) return values.clamp(type.low, type.high);
  at::Tensor result = at::hardtanh(values, type.low - 0.5, type.high + 0.5);
  result.detach().clamp_(type.low, type.high);
  return result;
}

// To the nearest value of a 16-bit floating type, or to infinity. The result is float32.
inline at::Tensor RoundToHalf(const at::Tensor& values, at::ScalarType half) {
  return PassThrough(values.to(at::kFloat), values.detach().to(half).to(at::kFloat));
}

// Makes a node that computes in float32 round its result so.
inline void RoundResultToHalf(Node& node, at::ScalarType half) {
  node.precision = half;
  node.primitive = {};
  node.unrounded = node.kernel;
  node.kernel = [kernel = node.unrounded, half](const Call& call) {
    std::vector<c10::IValue> results = kernel(call);
    if (results[0].isTensor()) results[0] = RoundToHalf(results[0].toTensor(), half);
    return results;
  };
}

// Whole numbers after overflowing a narrow integer type.
inline at::Tensor Wrap(const at::Tensor& values, const TypeInfo& type) {
  return ((values - type.low).remainder(type.high - type.low + 1) + type.low).to(at::kFloat);
}

}  // namespace dxp::onnx
