#pragma once

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {

// How one axis is resized. The arithmetic is in float32, as ONNX Runtime's, because the nearest
// pixel can turn on its last bit.
struct Stretch {
  int64_t from;
  int64_t to;
  float scale;
  float start = 0;  // The region to crop, as shares of the axis.
  float end = 1;
};

// Resizes a tensor along one axis, by any of ONNX's rules for coordinates and borders. ATen's own
// interpolation knows only a few of them.
class Sampler {
 public:
  explicit Sampler(const Op& op);

  at::Tensor operator()(const at::Tensor& data, int64_t axis, const Stretch& stretch) const;

  bool crops() const { return coordinates_ == "tf_crop_and_resize"; }

 private:
  float Source(int64_t place, const Stretch& stretch) const;
  int64_t Nearest(float source, const Stretch& stretch) const;
  double Weight(double distance) const;
  at::Tensor Interpolate(const at::Tensor& data, const std::vector<float>& sources,
                         const Stretch& stretch) const;

  std::string mode_;
  std::string coordinates_;
  std::string rounding_;
  double cubic_a_;
  double outside_value_;
  bool antialias_;
  bool exclude_outside_;
};

}  // namespace dxp::onnx
