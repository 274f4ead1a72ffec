// Operators that cut a tensor down or extend it at its borders.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/window.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

Tensor SliceAxis(const Tensor& data, int64_t axis, int64_t start, int64_t end, int64_t step) {
  const int64_t size = data.size(axis);
  if (step >= 0 || size == 0) return data.slice(axis, start, end, std::min(step, size + 1));
  const int64_t first = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - 1);
  const int64_t past = std::clamp<int64_t>(end < 0 ? end + size : end, -1, size - 1);
  return data.flip(axis).slice(axis, size - 1 - first, size - 1 - past, -std::max(step, -size));
}

void Slice(Op& op) {
  op.Compute([old_starts = op.Ints("starts"), old_ends = op.Ints("ends"),
              old_axes = op.Ints("axes")](Inputs in) {
    const Shape starts = in.Ints(1, old_starts);
    const Shape ends = in.Ints(2, old_ends);
    const Shape axes = in.Ints(3, old_axes);
    const Shape steps = in.Ints(4, Shape(starts.size(), 1));
    Tensor data = in[0];
    for (int64_t i = 0; i < std::ssize(starts); ++i) {
      data = SliceAxis(data, axes.empty() ? i : axes.at(i), starts[i], ends.at(i), steps.at(i));
    }
    return data;
  });
}

// For each place of a padded axis, the place that it copies.
Tensor Sources(const std::string& mode, int64_t size, int64_t before, int64_t after) {
  const Tensor places = at::arange(-before, size + after, at::kLong);
  if (mode == "wrap") return places.remainder(size);
  if (mode == "edge" || size == 1) return places.clamp(0, size - 1);
  return size - 1 - (places.remainder(2 * (size - 1)) - (size - 1)).abs();
}

void Pad(Op& op) {
  const Shape known = op.Known(1).defined() ? ToInts(op.Known(1)) : op.Ints("pads");
  Shape added(known.size() / 2);
  for (size_t i = 0; i < added.size(); ++i) {
    added[i] = std::max({int64_t{1}, known[i], known[added.size() + i]});
  }
  CheckSize(CountValues(added));
  const bool is_known = op.Known(2).defined() && op.Known(2).numel() > 0;
  const double value = is_known ? op.Known(2).item<double>() : op.Float("value", 0);
  op.Compute([=, mode = op.String("mode", "constant")](Inputs in) {
    Tensor data = in[0];
    const Shape pads = in.Ints(1, known);
    // A negative pad crops, and a huge one would overflow the sums below.
    for (const int64_t pad : pads) CheckSize(std::abs(static_cast<double>(pad)));
    const Shape axes = in.Ints(3);
    const auto count = std::ssize(pads) / 2;
    Shape before(data.dim());
    Shape after(data.dim());
    for (int64_t i = 0; i < count; ++i) {
      const int64_t axis = Axis(axes.empty() ? i : axes.at(i), data.dim());
      before.at(axis) = pads[i];
      after.at(axis) = pads[count + i];
    }
    if (mode == "constant") {
      const bool given = !is_known && in.Has(2) && in[2].numel() > 0;
      return PadEnds(data, before, after, given ? in[2].item<double>() : value);
    }
    for (int64_t axis = 0; axis < data.dim(); ++axis) {
      if (before[axis] == 0 && after[axis] == 0) continue;
      const Tensor sources = Sources(mode, data.size(axis), before[axis], after[axis]);
      data = data.index_select(axis, sources.to(data.device()));
    }
    return data;
  });
}

void Trilu(Op& op) {
  op.Compute([upper = op.Flag("upper", true)](Inputs in) {
    return upper ? in[0].triu(in.Int(1)) : in[0].tril(in.Int(1));
  });
}

constexpr Operator kOperators[] = {
    {"Pad", Role::kOther, Pad},
    {"Slice", Role::kOther, Slice},
    {"Trilu", Role::kOther, Trilu},
};

}  // namespace

Family SlicingOperators() { return kOperators; }

}  // namespace dxp::onnx
