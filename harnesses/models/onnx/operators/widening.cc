#include "harnesses/models/onnx/operators/widening.h"

#include <ATen/InferSize.h>

#include <algorithm>
#include <optional>

namespace dxp::onnx {
namespace {

// The first axis that has `outer` values in the axes before it, and if `unit` is of size 1.
std::optional<size_t> AxisAfter(const Shape& shape, int64_t outer, bool unit) {
  int64_t before = 1;
  for (size_t axis = 0; axis < shape.size(); before *= shape[axis++]) {
    if (before == outer && (!unit || shape[axis] == 1)) return axis;
  }
  return std::nullopt;
}

}  // namespace

Shape ReshapeWidening::Apply(const Shape& input, Shape target, int64_t widen) {
  std::call_once(first_call_, [&] {
    input_ = input;
    target_ = target;
  });
  // A target that has changed was computed from the batch, and is right as it is.
  if (widen == 1 || target != target_ || input == input_ || input.size() != input_.size()) {
    return target;
  }
  const auto grown = std::ranges::mismatch(input_, input).in1;
  const int64_t outer = Volume(Shape(input_.begin(), grown));
  Shape shape = at::infer_size(target, Volume(input_));

  // The batch gets an axis of its own back, whether it was merged as the outer or the inner part.
  std::optional<size_t> axis = AxisAfter(shape, outer, true);
  if (!axis) axis = AxisAfter(shape, outer * *grown, true);
  if (!axis && std::ranges::count(target, -1) > 0) return target;
  // Else it is merged with what follows it, unless those are the features.
  if (!axis) axis = AxisAfter(shape, outer, false);
  if (!axis) return target;
  if (*axis > 0 && *axis + 1 == shape.size() && shape[*axis] > 1) --*axis;
  shape[*axis] *= widen;
  return shape;
}

}  // namespace dxp::onnx
