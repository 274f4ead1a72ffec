#include <ATen/ATen.h>

#include "harnesses/models/onnx/operators/families.h"
#include "harnesses/models/onnx/operators/sampler.h"

namespace dxp::onnx {
namespace {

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
