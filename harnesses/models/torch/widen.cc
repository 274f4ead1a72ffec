#include "harnesses/models/torch/widen.h"

#include <ATen/ATen.h>

namespace dxp::pytorch {
namespace {

std::optional<int64_t> GrownAxis(const Shape& recorded, const at::Tensor& now) {
  if (now.dim() != std::ssize(recorded)) return std::nullopt;
  for (int64_t axis = 0; axis < now.dim(); ++axis) {
    if (now.size(axis) != recorded[axis]) return axis;
  }
  return std::nullopt;
}

// The axis of `to` that takes the batch, which lies on `axis` of `from`. It is an axis of size 1
// at the same place in the order of values, or else the one that the batch is merged into.
int64_t BatchAxis(const Shape& from, int64_t axis, const Shape& to) {
  const int64_t outside = Volume(Shape(from.begin(), from.begin() + axis));
  int64_t merged = 0;
  int64_t before = 1;
  for (int64_t i = 0; i < std::ssize(to); before *= to[i++]) {
    if (to[i] == 1 && before >= outside && before <= outside * from[axis]) return i;
    // Features are last, and the batch is not merged into them.
    if (before <= outside && i + 1 < std::ssize(to)) merged = i;
  }
  return merged;
}

at::Tensor Repeat(const at::Tensor& tensor, int64_t axis, int64_t rows) {
  if (axis >= tensor.dim() || tensor.size(axis) != 1) return tensor;
  Shape shape = tensor.sizes().vec();
  shape[axis] = rows;
  return tensor.expand(shape);
}

// Repeats a tensor, or each of a list.
c10::IValue RepeatAll(const c10::IValue& value, int64_t axis, int64_t rows) {
  if (value.isTensor()) return Repeat(value.toTensor(), axis, rows).contiguous();
  if (!value.isTensorList()) return value;
  std::vector<at::Tensor> tensors = value.toTensorVector();
  for (at::Tensor& tensor : tensors) tensor = Repeat(tensor, axis, rows).contiguous();
  return tensors;
}

Widener WidenShape(const Shape& from, const Shape& to, bool expands) {
  return [=](Stack& arguments, int64_t rows) {
    const std::optional<int64_t> axis = GrownAxis(from, arguments[0].toTensor());
    if (!axis || to.empty()) return;
    Shape shape = to;
    shape[expands ? *axis + to.size() - from.size() : BatchAxis(from, *axis, to)] *= rows;
    arguments[1] = shape;
  };
}

Widener WidenJoin(const std::vector<at::Tensor>& recorded) {
  std::vector<Shape> shapes;
  shapes.reserve(recorded.size());
  for (const at::Tensor& tensor : recorded) shapes.push_back(tensor.sizes().vec());
  return [shapes](Stack& arguments, int64_t rows) {
    const std::vector<at::Tensor> tensors = arguments[0].toTensorVector();
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (const std::optional<int64_t> axis = GrownAxis(shapes[i], tensors[i])) {
        arguments[0] = RepeatAll(arguments[0], *axis, rows);
        return;
      }
    }
  };
}

}  // namespace

Widener MakeWidener(const Operator& op, const Stack& arguments, const c10::IValue& result) {
  const std::string stem = op.Stem();
  if ((stem == "reshape" || stem == "expand") && arguments[1].isIntList()) {
    return WidenShape(arguments[0].toTensor().sizes().vec(), result.toTensor().sizes().vec(),
                      stem == "expand");
  }
  if ((stem == "cat" || stem == "concat" || stem == "stack") && arguments[0].isTensorList()) {
    return WidenJoin(arguments[0].toTensorVector());
  }
  if (const std::optional<size_t> state = op.Find("hx")) {
    return [state = *state, axis = stem.ends_with("_cell") ? 0 : 1](Stack& call, int64_t rows) {
      call[state] = RepeatAll(call[state], axis, rows);
    };
  }
  return {};
}

}  // namespace dxp::pytorch
