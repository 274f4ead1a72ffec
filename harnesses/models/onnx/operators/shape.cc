#include <ATen/ATen.h>

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {
namespace {

void Constant(const FileNode& from, Node& node) {
  if (!from.Has("value")) throw Unsupported("we lack this form of Constant");
  node.kernel = Single([value = from.Get("value", at::Tensor())](Inputs) { return value; });
}

void Identity(const FileNode&, Node& node) {
  node.kernel = Single([](Inputs in) { return in[0]; });
}

void Flatten(const FileNode& from, Node& node) {
  const int64_t axis = from.Int("axis", 1);
  if (axis == 1) node.primitive.kind = Primitive::Kind::kFlatten;
  node.kernel = Single([axis](Inputs in) {
    const at::Tensor data = in[0];
    const auto outer = data.sizes().slice(0, axis < 0 ? axis + data.dim() : axis);
    return data.reshape({Volume(outer.vec()), -1});
  });
}

constexpr Operator kOperators[] = {
    {"Constant", Role::kOther, Constant},
    {"Flatten", Role::kReshape, Flatten},
    {"Identity", Role::kIdentity, Identity},
};

}  // namespace

std::span<const Operator> ShapeOperators() { return kOperators; }

}  // namespace dxp::onnx
