// The sliding window of a convolution or a pooling.
#pragma once

#include "harnesses/models/import/onnx/operators/operator.h"

namespace dxp::onnx {

// Each list has an entry for each spatial axis.
struct Window {
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape before;  // Padding.
  Shape after;
  Shape overhang;  // How far a last window reaches past the padding, where sizes are rounded up.

  // The width that a window spans.
  int64_t Span(size_t axis) const { return ((kernel[axis] - 1) * dilations[axis]) + 1; }
};

// A node's attributes, from which the window follows once the sizes are known.
class WindowRule {
 public:
  explicit WindowRule(const Op& op);

  // `kernel` counts where the node has no kernel_shape.
  Window For(at::IntArrayRef image, at::IntArrayRef kernel = {}) const;

  // Of kind kUnknown unless the window is a plain one that does not depend on the image's size.
  Primitive AsPrimitive(Primitive::Kind kind, at::IntArrayRef kernel = {}) const;

  const std::string& auto_pad() const { return auto_pad_; }

 private:
  Shape kernel_;
  Shape strides_;
  Shape dilations_;
  Shape pads_;
  std::string auto_pad_;
  bool round_up_;
};

// The sizes after the batch and the channels.
inline at::IntArrayRef Spatial(const at::Tensor& tensor) { return tensor.sizes().slice(2); }

// Pads the last axes with a value. Negative amounts crop.
at::Tensor PadEnds(const at::Tensor& data, const Shape& before, const Shape& after, double value);

}  // namespace dxp::onnx
