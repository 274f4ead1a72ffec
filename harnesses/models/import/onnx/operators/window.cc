#include "harnesses/models/import/onnx/operators/window.h"

#include <ATen/ATen.h>

namespace dxp::onnx {

WindowRule::WindowRule(const Op& op)
    : kernel_(op.Ints("kernel_shape")),
      strides_(op.Ints("strides")),
      dilations_(op.Ints("dilations")),
      pads_(op.Ints("pads")),
      auto_pad_(op.String("auto_pad", "NOTSET")),
      round_up_(op.Flag("ceil_mode")) {
  const auto check = [&](const Shape& sizes, int64_t least) {
    for (const int64_t size : sizes) {
      if (size >= least && size <= kMaxValues) continue;
      throw BadFile("has a size of {} in the window of node {}", size, op.node.name);
    }
    CheckSize(CountValues(sizes));
  };
  for (const Shape& sizes : {kernel_, strides_, dilations_}) check(sizes, 1);
  const size_t axes = pads_.size() / 2;
  check(Shape(pads_.begin(), pads_.begin() + axes), 0);
  check(Shape(pads_.begin() + axes, pads_.end()), 0);
}

Window WindowRule::For(at::IntArrayRef image, at::IntArrayRef kernel) const {
  const size_t axes = image.size();
  const Shape none(axes, 0);
  const auto or_ones = [&](const Shape& given) { return given.empty() ? Shape(axes, 1) : given; };
  Window window{kernel_.empty() ? kernel.vec() : kernel_,
                or_ones(strides_),
                or_ones(dilations_),
                none,
                none,
                none};
  TORCH_CHECK(window.kernel.size() == axes && window.strides.size() == axes &&
                  window.dilations.size() == axes && (pads_.empty() || pads_.size() == 2 * axes),
              "its window does not have the input's ", axes, " axes");
  for (size_t i = 0; i < axes; ++i) {
    const int64_t stride = window.strides[i];
    if (auto_pad_.starts_with("SAME")) {
      const int64_t last = (image[i] - 1) / stride * stride;
      const int64_t total = std::max<int64_t>(0, last + window.Span(i) - image[i]);
      window.before[i] = auto_pad_ == "SAME_UPPER" ? total / 2 : total - (total / 2);
      window.after[i] = total - window.before[i];
    } else if (auto_pad_ != "VALID" && !pads_.empty()) {
      window.before[i] = pads_[i];
      window.after[i] = pads_[axes + i];
    }
    const int64_t room = image[i] + window.before[i] + window.after[i] - window.Span(i);
    const int64_t last = (room + stride - 1) / stride * stride;
    // A window that would start in the padding after the image is dropped.
    if (round_up_ && last < image[i] + window.before[i]) window.overhang[i] = last - room;
  }
  return window;
}

Primitive WindowRule::AsPrimitive(Primitive::Kind kind, at::IntArrayRef kernel) const {
  const auto ones = [](const Shape& sizes) { return CountValues(sizes) == 1; };
  const at::IntArrayRef sizes = kernel_.empty() ? kernel : kernel_;
  const bool sliding = !ones(strides_) && CountValues(sizes) > 1;
  const bool varies = (auto_pad_.starts_with("SAME") && sliding) || (round_up_ && !ones(strides_));
  if (sizes.size() != 2 || !ones(dilations_) || varies) return {};
  const Window window = For(sizes, kernel);
  return {kind,
          window.kernel,
          window.strides,
          {window.before[0], window.before[1], window.after[0], window.after[1]}};
}

at::Tensor PadEnds(const at::Tensor& data, const Shape& before, const Shape& after, double value) {
  Shape pads;
  for (size_t i = before.size(); i-- > 0;) pads.insert(pads.end(), {before[i], after[i]});
  if (std::ranges::all_of(pads, [](int64_t pad) { return pad == 0; })) return data;
  return at::constant_pad_nd(data, pads, value);
}

}  // namespace dxp::onnx
