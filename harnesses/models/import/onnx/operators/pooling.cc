#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/window.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

Shape Plus(Shape sizes, const Shape& more) {
  std::ranges::transform(sizes, more, sizes.begin(), std::plus<>());
  return sizes;
}

Tensor PadFor(const Window& window, const Tensor& data, double value) {
  return PadEnds(data, window.before, Plus(window.after, window.overhang), value);
}

// Whether ATen can pad for this window itself, which saves a copy.
bool PadsItself(const Window& window) {
  for (size_t i = 0; i < window.kernel.size(); ++i) {
    if (window.overhang[i] != 0 || 2 * window.before[i] > window.kernel[i]) return false;
  }
  return window.kernel.size() == 2 && window.before == window.after;
}

// The values of each window of padded data, along a new last axis.
Tensor Unfold(const Window& window, Tensor data) {
  const auto axes = std::ssize(window.kernel);
  for (int64_t i = 0; i < axes; ++i) {
    data = data.unfold(2 + i, window.Span(i), window.strides[i])
               .slice(-1, 0, std::nullopt, window.dilations[i]);
  }
  return data.flatten(2 + axes);
}

// The mean of each window of padded data.
Tensor Average(const Window& window, const Tensor& data) {
  const bool plain = window.kernel.size() == 2 && CountValues(window.dilations) == 1;
  return plain ? at::avg_pool2d(data, window.kernel, window.strides)
               : Unfold(window, data).mean(-1);
}

// Each value's index in the flattened tensor.
Tensor Places(const Tensor& data, bool column_major) {
  const Tensor all = at::arange(data.numel(), data.options().dtype(at::kLong));
  if (!column_major) return all.view(data.sizes());
  Shape sizes = data.sizes().vec();
  Shape order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::reverse(sizes.begin() + 2, sizes.end());
  std::reverse(order.begin() + 2, order.end());
  return all.view(sizes).permute(order);
}

void MaxPool(Op& op) {
  const WindowRule rule(op);
  const bool with_places = op.types.size() > 1;
  if (with_places) {
    op.types[1] = Type::kInt64;
  } else {
    op.node.primitive = rule.AsPrimitive(Primitive::Kind::kMaxPool);
  }
  op.Compute([=, column_major = op.Flag("storage_order")](Inputs in) -> Results {
    const Window window = rule.For(Spatial(in[0]));
    const bool pads = PadsItself(window) && !with_places;
    const Tensor data = pads ? in[0] : PadFor(window, in[0], -INFINITY);
    if (window.kernel.size() == 2 && !with_places) {
      return {at::max_pool2d(data, window.kernel, window.strides,
                             pads ? window.before : Shape{0, 0}, window.dilations)};
    }
    const auto [largest, winners] = Unfold(window, data).max(-1);
    if (!with_places) return {largest};
    const Tensor places = Unfold(window, PadFor(window, Places(in[0], column_major), 0));
    return {largest, places.gather(-1, winners.unsqueeze(-1)).squeeze(-1)};
  });
}

void AveragePool(Op& op) {
  const bool count_pads = op.Flag("count_include_pad");
  // As ONNX Runtime does it; the old opsets leave it open.
  const bool count_overhang = count_pads && op.opset < 19;
  op.node.primitive = WindowRule(op).AsPrimitive(Primitive::Kind::kAveragePool);
  op.Compute([=, rule = WindowRule(op)](Inputs in) {
    const Window window = rule.For(Spatial(in[0]));
    if (PadsItself(window) && CountValues(window.dilations) == 1) {
      return at::avg_pool2d(in[0], window.kernel, window.strides, window.before,
                            /*ceil_mode=*/false, count_pads);
    }
    // The same pooling of a mask gives the share of each window that counts.
    Tensor mask = at::ones(Spatial(in[0]), in[0].options()).unsqueeze(0).unsqueeze(0);
    mask = PadEnds(mask, window.before, window.after, count_pads ? 1 : 0);
    mask = PadEnds(mask, Shape(window.kernel.size(), 0), window.overhang, count_overhang ? 1 : 0);
    return Average(window, PadFor(window, in[0], 0)) / Average(window, mask);
  });
}

void LpPool(Op& op) {
  op.Compute([rule = WindowRule(op), p = op.Int("p", 2)](Inputs in) {
    const Window window = rule.For(Spatial(in[0]));
    return at::linalg_vector_norm(Unfold(window, PadFor(window, in[0], 0)), p, -1);
  });
}

Shape SpatialAxes(const Tensor& data) {
  Shape axes(Spatial(data).size());
  std::iota(axes.begin(), axes.end(), 2);
  return axes;
}

void GlobalAveragePool(Op& op) {
  op.node.primitive = {Primitive::Kind::kAveragePool};
  op.Compute([](Inputs in) { return in[0].mean(SpatialAxes(in[0]), true); });
}

void GlobalMaxPool(Op& op) {
  op.Compute([](Inputs in) { return in[0].amax(SpatialAxes(in[0]), true); });
}

constexpr Operator kOperators[] = {
    {"AveragePool", Role::kPool, AveragePool},
    {"GlobalAveragePool", Role::kPool, GlobalAveragePool},
    {"GlobalMaxPool", Role::kPool, GlobalMaxPool},
    {"LpPool", Role::kPool, LpPool},
    {"MaxPool", Role::kPool, MaxPool},
};

}  // namespace

Family PoolingOperators() { return kOperators; }

}  // namespace dxp::onnx
