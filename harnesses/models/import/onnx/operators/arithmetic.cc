// Operators that work element by element on one tensor, or on several that broadcast.
#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>

#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/rounding.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

std::vector<Tensor> Broadcastable(Inputs in) {
  std::vector<Tensor> all = in.Together();
  Shape shape = all.at(0).sizes().vec();
  int64_t largest = 0;
  for (const Tensor& one : all) {
    shape = at::infer_size(shape, one.sizes());
    largest = std::max(largest, one.numel());
  }
  if (CountValues(shape) > static_cast<double>(largest)) CheckSize(CountValues(shape));
  return all;
}

// Combines any number of inputs from the left.
template <typename Function>
void Combine(Op& op, Function function) {
  op.Compute([function, &type = Info(op.types[0])](Inputs in) {
    const std::vector<Tensor> all = Broadcastable(in);
    const Tensor result = std::accumulate(all.begin() + 1, all.end(), all[0], function);
    return type.narrow() ? Wrap(result, type) : result;
  });
}

template <Tensor (*Function)(const Tensor&)>
void Unary(Op& op) {
  op.Compute([](Inputs in) { return Function(in[0]); });
}

template <Tensor (*Function)(const Tensor&, const Tensor&)>
void Binary(Op& op) {
  Combine(op, Function);
}

template <auto Lower>
void Predicate(Op& op) {
  op.types = {Type::kBool};
  Lower(op);
}

// Rounding has no slope, so the search is given that of the identity.
template <Tensor (*Function)(const Tensor&)>
void Step(Op& op) {
  op.Compute([](Inputs in) { return PassThrough(in[0], Function(in[0].detach())); });
}

// With a constant bound, these are how TensorFlow and CNTK spell a ReLU or a clip.
template <Tensor (*Function)(const Tensor&, const Tensor&)>
void Bound(Op& op) {
  if (op.Known(0).defined() || op.Known(1).defined()) op.node.role = Role::kActivation;
  Combine(op, Function);
}

void Add(Op& op) { Combine(op, std::plus<Tensor>()); }

void Sub(Op& op) { Combine(op, std::minus<Tensor>()); }

void Div(Op& op) {
  Combine(op, [whole = Info(op.types[0]).whole()](const Tensor& a, const Tensor& b) {
    if (!whole) return a / b;
    const Tensor quotient = at::div(a.detach(), b.detach(), "trunc");
    return a.requires_grad() ? PassThrough(a / b, quotient) : quotient;
  });
}

void Mod(Op& op) {
  Combine(op, [like_c = op.Flag("fmod")](const Tensor& a, const Tensor& b) {
    return like_c ? a.fmod(b) : a.remainder(b);
  });
}

void Pow(Op& op) {
  const Tensor known = op.Known(1);
  if (known.defined() && known.dim() == 0 && !Info(op.types[0]).whole()) {
    return op.Compute([power = known.item<double>()](Inputs in) { return in[0].pow(power); });
  }
  Combine(op, [](const Tensor& a, const Tensor& b) { return a.pow(b).to(a.scalar_type()); });
}

void Mean(Op& op) {
  const Operand count = op.Constant(at::scalar_tensor(std::ssize(op.inputs)));
  op.results = {op.Emit("Div", {op.Emit("Sum", op.inputs), count})};
}

void IsInf(Op& op) {
  op.Compute([up = op.Flag("detect_positive", true), down = op.Flag("detect_negative", true)](
                 Inputs in) { return (in[0].isposinf() & up) | (in[0].isneginf() & down); });
}

void Where(Op& op) {
  op.types = {op.input(1).type};
  op.Compute([](Inputs in) {
    const std::vector<Tensor> all = Broadcastable(in);
    return at::where(all.at(0), all.at(1), all.at(2));
  });
}

constexpr Operator kOperators[] = {
    {"Abs", Role::kArithmetic, Unary<at::abs>},
    {"Acos", Role::kArithmetic, Unary<at::acos>},
    {"Acosh", Role::kArithmetic, Unary<at::acosh>},
    {"Add", Role::kArithmetic, Add},
    {"And", Role::kArithmetic, Binary<at::logical_and>},
    {"Asin", Role::kArithmetic, Unary<at::asin>},
    {"Asinh", Role::kArithmetic, Unary<at::asinh>},
    {"Atan", Role::kArithmetic, Unary<at::atan>},
    {"Atanh", Role::kArithmetic, Unary<at::atanh>},
    {"Ceil", Role::kArithmetic, Step<at::ceil>},
    {"Cos", Role::kArithmetic, Unary<at::cos>},
    {"Cosh", Role::kArithmetic, Unary<at::cosh>},
    {"Div", Role::kArithmetic, Div},
    {"Equal", Role::kArithmetic, Predicate<Binary<at::eq>>},
    {"Erf", Role::kActivation, Unary<at::erf>},
    {"Exp", Role::kArithmetic, Unary<at::exp>},
    {"Floor", Role::kArithmetic, Step<at::floor>},
    {"Greater", Role::kArithmetic, Predicate<Binary<at::gt>>},
    {"GreaterOrEqual", Role::kArithmetic, Predicate<Binary<at::ge>>},
    {"IsInf", Role::kArithmetic, Predicate<IsInf>},
    {"IsNaN", Role::kArithmetic, Predicate<Unary<at::isnan>>},
    {"Less", Role::kArithmetic, Predicate<Binary<at::lt>>},
    {"LessOrEqual", Role::kArithmetic, Predicate<Binary<at::le>>},
    {"Log", Role::kArithmetic, Unary<at::log>},
    {"Max", Role::kArithmetic, Bound<at::maximum>},
    {"Mean", Role::kArithmetic, Mean},
    {"Min", Role::kArithmetic, Bound<at::minimum>},
    {"Mod", Role::kArithmetic, Mod},
    {"Mul", Role::kArithmetic, Binary<at::mul>},
    {"Neg", Role::kArithmetic, Unary<at::neg>},
    {"Not", Role::kArithmetic, Unary<at::logical_not>},
    {"Or", Role::kArithmetic, Binary<at::logical_or>},
    {"Pow", Role::kArithmetic, Pow},
    {"Reciprocal", Role::kArithmetic, Unary<at::reciprocal>},
    {"Round", Role::kArithmetic, Step<at::round>},
    {"Sign", Role::kArithmetic, Unary<at::sign>},
    {"Sin", Role::kArithmetic, Unary<at::sin>},
    {"Sinh", Role::kArithmetic, Unary<at::sinh>},
    {"Sqrt", Role::kArithmetic, Unary<at::sqrt>},
    {"Sub", Role::kArithmetic, Sub},
    {"Sum", Role::kArithmetic, Add},
    {"Tan", Role::kArithmetic, Unary<at::tan>},
    {"Where", Role::kArithmetic, Where},
    {"Xor", Role::kArithmetic, Binary<at::logical_xor>},
};

}  // namespace

Family ArithmeticOperators() { return kOperators; }

}  // namespace dxp::onnx
