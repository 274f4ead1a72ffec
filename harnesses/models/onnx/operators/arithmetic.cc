#include <ATen/ATen.h>

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {
namespace {

template <at::Tensor (*Function)(const at::Tensor&)>
void Unary(const FileNode&, Node& node) {
  node.kernel = Single([](Inputs in) { return Function(in[0]); });
}

template <typename Function>
void Binary(const FileNode&, Node& node) {
  node.kernel = Single([](Inputs in) { return Function()(in[0], in[1]); });
}

void Relu(const FileNode& from, Node& node) {
  Unary<at::relu>(from, node);
  node.primitive.kind = Primitive::Kind::kRelu;
}

void Where(const FileNode&, Node& node) {
  node.kernel = Single([](Inputs in) { return at::where(in[0], in[1], in[2]); });
}

constexpr Operator kOperators[] = {
    {"Add", Role::kArithmetic, Binary<std::plus<>>},
    {"Greater", Role::kArithmetic, Binary<std::greater<>>},
    {"Mul", Role::kArithmetic, Binary<std::multiplies<>>},
    {"Relu", Role::kActivation, Relu},
    {"Sqrt", Role::kArithmetic, Unary<at::sqrt>},
    {"Sub", Role::kArithmetic, Binary<std::minus<>>},
    {"Where", Role::kArithmetic, Where},
};

}  // namespace

std::span<const Operator> ArithmeticOperators() { return kOperators; }

}  // namespace dxp::onnx
