#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/operator.h"

namespace dxp::onnx {
namespace {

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

using at::Tensor;
using Stretches = std::map<int64_t, Stretch>;  // By axis.

Stretches ByScales(const Tensor& data, const Shape& axes, const std::vector<double>& scales) {
  Stretches stretches;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto scale = static_cast<float>(scales.at(i));
    const float size = scale * static_cast<float>(data.size(axes[i]));
    CheckSize(std::abs(size));
    stretches[axes[i]] = {data.size(axes[i]), static_cast<int64_t>(size), scale};
  }
  return stretches;
}

Stretches BySizes(const Tensor& data, const Shape& axes, const Shape& sizes,
                  const std::string& aspect) {
  Stretches stretches;
  std::vector<float> scales;
  for (size_t i = 0; i < axes.size(); ++i) {
    scales.push_back(static_cast<float>(sizes.at(i)) / static_cast<float>(data.size(axes[i])));
    stretches[axes[i]] = {data.size(axes[i]), sizes[i], scales.back()};
  }
  if (aspect == "stretch" || axes.empty()) return stretches;
  const float scale = aspect == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
  for (auto& [axis, stretch] : stretches) {
    stretch = {stretch.from, std::llround(scale * static_cast<float>(stretch.from)), scale};
  }
  return stretches;
}

void Resize(Op& op) {
  // Old opsets take the scales as an attribute, or where new ones take the region.
  if (op.Has("scales")) {
    op.inputs = {op.input(0), op.Constant(at::tensor(op.Get<std::vector<float>>("scales")))};
  }
  if (op.opset < 11) op.inputs = {op.input(0), {}, op.input(1)};
  for (const size_t size : {2, 3}) {
    if (op.Known(size).defined()) CheckSize(op.Known(size).to(at::kDouble).prod().item<double>());
  }
  op.Compute([sample = Sampler(op), chosen = op.Ints("axes"), whole = Info(op.types[0]).whole(),
              aspect = op.String("keep_aspect_ratio_policy", "stretch")](Inputs in) {
    const Tensor given = in[0];
    Tensor data = given.is_floating_point() ? given : given.to(at::kDouble);
    Shape axes = chosen.empty() ? ToInts(at::arange(data.dim())) : chosen;
    for (int64_t& axis : axes) axis = Axis(axis, data.dim());
    Stretches stretches = in.Has(3) && in[3].numel() > 0 ? BySizes(data, axes, in.Ints(3), aspect)
                                                         : ByScales(data, axes, ToReals(in[2]));
    const std::vector<double> region = sample.crops() ? ToReals(in[1]) : std::vector<double>();
    for (size_t i = 0; i < axes.size(); ++i) {
      Stretch& stretch = stretches[axes[i]];
      if (!region.empty()) {
        stretch.start = static_cast<float>(region.at(i));
        stretch.end = static_cast<float>(region.at(axes.size() + i));
      }
      const bool fixed_batch = axes[i] == 0 && stretch.from == stretch.to * in.call.widen;
      const bool same = stretch.from == stretch.to && stretch.scale == 1;
      if ((same || (fixed_batch && in.call.widen > 1)) && stretch.start == 0 && stretch.end == 1) {
        continue;
      }
      CheckSize(CountValues(data.sizes()) * stretch.scale);
      CheckSize(static_cast<double>(stretch.to));  // The data may be empty.
      data = sample(data, axes[i], stretch);
    }
    if (whole && !data.is_same(given)) data.detach().trunc_();
    return data.to(given.scalar_type());
  });
}

void GridSample(Op& op) {
  const std::string mode = op.String("mode", "linear");
  const std::string border = op.String("padding_mode", "zeros");
  const int64_t smooth = mode.ends_with("cubic") ? 2 : 0;
  const int64_t mirrored = border == "reflection" ? 2 : 0;
  op.Compute([interpolation = mode == "nearest" ? 1 : smooth,
              padding = border == "border" ? 1 : mirrored,
              corners = op.Flag("align_corners")](Inputs in) {
    return at::grid_sampler(in[0], in[1], interpolation, padding, corners);
  });
}

void AffineGrid(Op& op) {
  op.Compute([corners = op.Flag("align_corners")](Inputs in) {
    Shape size = in.Ints(1);
    size.at(0) = in[0].size(0);
    // The coordinates along each axis are made even if another axis is empty.
    for (const int64_t length : size) CheckSize(length);
    CheckSize(CountValues(size));
    return at::affine_grid_generator(in[0], size, corners);
  });
}

constexpr Operator kOperators[] = {
    {"AffineGrid", Role::kOther, AffineGrid},
    {"GridSample", Role::kOther, GridSample},
    {"Resize", Role::kOther, Resize},
    {"Upsample", Role::kOther, Resize},
};

}  // namespace

Family ResizeOperators() { return kOperators; }

}  // namespace dxp::onnx
