#include "harnesses/models/onnx/operators/sampler.h"

#include <ATen/ATen.h>

namespace dxp::onnx {

using at::Tensor;

Sampler::Sampler(const Op& op)
    : mode_(op.String("mode", "nearest")),
      coordinates_(
          op.String("coordinate_transformation_mode", op.opset < 11 ? "asymmetric" : "half_pixel")),
      rounding_(op.String("nearest_mode", op.opset < 11 ? "" : "round_prefer_floor")),
      cubic_a_(op.Float("cubic_coeff_a", -0.75F)),
      outside_value_(op.Float("extrapolation_value", 0)),
      antialias_(op.Flag("antialias")),
      exclude_outside_(op.Flag("exclude_outside")) {}

float Sampler::Source(int64_t place, const Stretch& stretch) const {
  const auto x = static_cast<float>(place);
  const auto from = static_cast<float>(stretch.from);
  const auto to = static_cast<float>(stretch.to);
  if (coordinates_ == "asymmetric") return x / stretch.scale;
  if (coordinates_ == "align_corners") return to == 1 ? 0 : x * (from - 1) / (to - 1);
  if (coordinates_ == "tf_half_pixel_for_nn") return (x + 0.5F) / stretch.scale;
  if (crops()) {
    if (to == 1) return (stretch.start + stretch.end) * (from - 1) / 2;
    return (stretch.start * (from - 1)) +
           (x * (stretch.end - stretch.start) * (from - 1) / (to - 1));
  }
  if (coordinates_ == "pytorch_half_pixel" && to == 1) return 0;
  if (coordinates_ != "half_pixel_symmetric") return ((x + 0.5F) / stretch.scale) - 0.5F;
  const float offset = from / 2 * (1 - (to / (stretch.scale * from)));
  return static_cast<float>(offset + ((x + 0.5) / stretch.scale) - 0.5);
}

int64_t Sampler::Nearest(float source, const Stretch& stretch) const {
  float nearest = std::floor(source);
  if (rounding_ == "ceil" || (rounding_.empty() && stretch.scale < 1)) nearest = std::ceil(source);
  if (rounding_ == "round_prefer_floor") nearest = std::ceil(source - 0.5F);
  if (rounding_ == "round_prefer_ceil") nearest = std::floor(source + 0.5F);
  return std::clamp<int64_t>(std::llround(nearest), 0, stretch.from - 1);
}

double Sampler::Weight(double distance) const {
  const double d = std::abs(distance);
  if (mode_ != "cubic") return std::max(0.0, 1 - d);
  if (d <= 1) return ((((cubic_a_ + 2) * d) - (cubic_a_ + 3)) * d * d) + 1;
  return d < 2 ? cubic_a_ * (d - 1) * (d - 2) * (d - 2) : 0;
}

// Along the last axis: each output is a weighted sum of the few inputs around its source.
Tensor Sampler::Interpolate(const Tensor& data, const std::vector<float>& sources,
                            const Stretch& stretch) const {
  const double squeeze = antialias_ ? std::min(1.0F, stretch.scale) : 1;
  TORCH_CHECK(squeeze > 0x1p-28, "its scale is out of range");
  const auto reach = static_cast<int64_t>(std::ceil((mode_ == "cubic" ? 2 : 1) / squeeze));
  Shape places;
  std::vector<double> weights;
  for (const float source : sources) {
    const int64_t left = std::llround(std::floor(source));
    for (int64_t place = left - reach + 1; place <= left + reach; ++place) {
      places.push_back(std::clamp<int64_t>(place, 0, stretch.from - 1));
      const bool excluded = exclude_outside_ && place != places.back();
      weights.push_back(excluded ? 0 : Weight((static_cast<double>(place) - source) * squeeze));
    }
  }
  const Shape shape{stretch.to, 2 * reach};
  const Tensor shares = at::tensor(weights).view(shape);
  const Tensor around = data.index_select(-1, at::tensor(places).to(data.device()));
  return (around.unflatten(-1, shape) * (shares / shares.sum(1, true)).to(data.options())).sum(-1);
}

Tensor Sampler::operator()(const Tensor& data, int64_t axis, const Stretch& stretch) const {
  std::vector<float> sources(stretch.to);
  Shape nearest(stretch.to);
  for (int64_t place = 0; place < stretch.to; ++place) {
    sources[place] = Source(place, stretch);
    TORCH_CHECK(std::abs(sources[place]) < 0x1p40F, "its scale or region is out of range");
    nearest[place] = Nearest(sources[place], stretch);
  }
  Tensor result = mode_ == "nearest"
                      ? data.index_select(axis, at::tensor(nearest).to(data.device()))
                      : Interpolate(data.movedim(axis, -1), sources, stretch).movedim(-1, axis);
  if (!crops()) return result;
  const Tensor places = at::tensor(sources).to(data.device());
  const Tensor outside = (places < 0) | (places > stretch.from - 1);
  return result.movedim(axis, -1).masked_fill(outside, outside_value_).movedim(-1, axis);
}

}  // namespace dxp::onnx
