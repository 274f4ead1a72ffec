// Operators that make a tensor, or change only its type.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/rounding.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

// Lists of integers are shapes and indices, which stay on the host.
at::TensorOptions Place(at::ScalarType type, size_t rank, Inputs in) {
  return at::dtype(type).device(type == at::kLong && rank <= 1 ? at::kCPU : in.call.device);
}

Literal ReadConstant(const Op& op) {
  if (op.Has("value")) return op.Get<Literal>("value");
  if (op.Has("sparse_value")) return op.Get<Literal>("sparse_value");
  if (op.Has("value_float")) return {at::scalar_tensor(op.Float("value_float", 0))};
  if (op.Has("value_floats")) return {at::tensor(op.Get<std::vector<float>>("value_floats"))};
  if (op.Has("value_int")) return {at::full({}, op.Int("value_int", 0), at::kLong), Type::kInt64};
  if (op.Has("value_ints")) return {at::tensor(op.Ints("value_ints")), Type::kInt64};
  op.Lack("strings");
}

void Constant(Op& op) { op.results = {op.builder.Constant(ReadConstant(op))}; }

void ConstantOfShape(Op& op) {
  const Literal fill = op.Get("value", Literal{at::zeros({1})});
  op.types = {fill.type};
  const at::ScalarType type = Info(fill.type).carried;
  op.Compute([type, value = fill.tensor.item()](Inputs in) {
    const Shape shape = in.Ints(0);
    CheckSize(CountValues(shape));
    return at::full(shape, value, Place(type, shape.size(), in));
  });
}

void Range(Op& op) {
  op.Compute([](Inputs in) {
    const auto number = [&](size_t i) { return in[i].item<double>(); };
    const double count = std::max(0.0, std::ceil((number(1) - number(0)) / number(2)));
    CheckSize(count);
    const Tensor steps = at::arange(static_cast<int64_t>(count), Place(in[0].scalar_type(), 1, in));
    return (steps * in[2].item()) + in[0].item();
  });
}

void EyeLike(Op& op) {
  op.types = {static_cast<Type>(op.Int("dtype", static_cast<int64_t>(op.types[0])))};
  op.Compute([type = Info(op.types[0]).carried, offset = op.Int("k", 0)](Inputs in) {
    return at::ones_like(in[0], type).triu(offset).tril(offset);
  });
}

void ShapeOf(Op& op) {
  op.types = {Type::kInt64};
  op.Compute([start = op.Int("start", 0), end = op.Int("end", INT64_MAX)](Inputs in) {
    return at::tensor(in[0].sizes()).slice(0, start, end);
  });
}

void Size(Op& op) {
  op.types = {Type::kInt64};
  op.Compute([](Inputs in) { return at::full({}, in[0].numel(), at::kLong); });
}

void Identity(Op& op) { op.results = {op.input(0)}; }

void Dropout(Op& op) {
  const auto is_off = [&](size_t i) { return op.Known(i).defined() && !op.Known(i).is_nonzero(); };
  if (op.input(2).given() && !is_off(2) && !is_off(1)) op.Lack("training mode");
  op.results = {op.input(0)};
  if (op.types.size() == 1) return;
  const Literal kept{at::ones({1}, at::kBool), Type::kBool};
  op.results.push_back(
      op.Emit("ConstantOfShape", {op.Emit("Shape", {op.input(0)})}, {{{"value", kept}}}));
}

void CastTo(Op& op, Type type) {
  const TypeInfo& from = Info(op.input(0).type);
  const TypeInfo& to = Info(type);
  const bool fits =
      from.whole() ? !to.whole() || (to.low <= from.low && from.high <= to.high) : !to.whole();
  const bool float_already = from.carried == at::kFloat && fits;
  // A wide integer made from a narrow one stays a float, and so keeps its gradient.
  if (&from == &to || (float_already && (type == Type::kFloat || to.whole()))) {
    op.results = {{op.input(0).id, type}};
    return;
  }
  op.types = {type};
  op.inputs.resize(1);
  if (to.half())
    op.node.unrounded = [](const Call& call) { return Results{Inputs{call}[0].to(at::kFloat)}; };
  op.Compute([&to](Inputs in) {
    const Tensor data = in[0];
    if (to.half()) return RoundToHalf(data, to.stored);
    if (!to.narrow()) return data.to(to.carried);
    // Unlike the wider integers, 4-bit ones are rounded to.
    const Tensor exact = data.detach().to(at::kDouble);
    return PassThrough(data.to(at::kFloat), Wrap(to.bits == 4 ? exact.round() : exact.trunc(), to));
  });
}

void Cast(Op& op) { CastTo(op, static_cast<Type>(op.Int("to", 0))); }

void CastLike(Op& op) { CastTo(op, op.input(1).type); }

constexpr Operator kOperators[] = {
    {"Cast", Role::kIdentity, Cast},         {"CastLike", Role::kIdentity, CastLike},
    {"Constant", Role::kOther, Constant},    {"ConstantOfShape", Role::kOther, ConstantOfShape},
    {"Dropout", Role::kIdentity, Dropout},   {"EyeLike", Role::kOther, EyeLike},
    {"Identity", Role::kIdentity, Identity}, {"Range", Role::kOther, Range},
    {"Shape", Role::kOther, ShapeOf},        {"Size", Role::kOther, Size},
};

}  // namespace

Family ValueOperators() { return kOperators; }

}  // namespace dxp::onnx
