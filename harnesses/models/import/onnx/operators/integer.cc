// Operators on quantised values, restated as their float operator between a dequantisation and a
// quantisation. So a model has the same layers and taps in QOperator form as in QDQ form.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

// The input at `first`, with the scale and zero point that follow it.
Operand Real(const Op& op, size_t first, int64_t axis = 1) {
  const Operands triple{op.input(first), op.input(first + 1), op.input(first + 2)};
  return op.Emit("DequantizeLinear", triple, {{{"axis", axis}, {"output_dtype", int64_t{1}}}});
}

// Quantises the result, by the scale at `first` and the zero point after it.
void Finish(Op& op, Operand real, size_t first) {
  const Attributes type{{{"output_dtype", static_cast<int64_t>(op.input(0).type)}}};
  op.results = {op.Emit("QuantizeLinear", {real, op.input(first), op.input(first + 1)}, type)};
}

// A bias is stored in steps of the product of the two factors' scales.
Operand Bias(const Op& op, size_t index) {
  if (!op.input(index).given()) return {};
  op.MarkQuantized(index);
  const Attributes to_float{{{"to", int64_t{1}}}};
  return op.Emit("Mul", {op.Emit("Cast", {op.input(index)}, to_float),
                         op.Emit("Mul", {op.input(1), op.input(4)})});
}

// "Add" for com.microsoft.QLinearAdd.
std::string FloatName(const Op& op) {
  constexpr std::string_view kPrefix = "QLinear";
  return op.node.op.substr(op.node.op.find(kPrefix) + kPrefix.size());
}

void QLinearConv(Op& op) {
  Finish(op, op.Emit("Conv", {Real(op, 0), Real(op, 3, 0), Bias(op, 8)}, op), 6);
}

void QLinearMatMul(Op& op) { Finish(op, op.Emit("MatMul", {Real(op, 0, -2), Real(op, 3, -1)}), 6); }

void QGemm(Op& op) {
  Attributes attributes = op;
  attributes.values["beta"] = op.Get("alpha", 1.0F);
  const Operand weight = Real(op, 3, op.Flag("transB") ? 0 : 1);
  op.results = {op.Emit("Gemm", {Real(op, 0), weight, Bias(op, 6)}, attributes)};
  if (op.input(7).given()) Finish(op, op.results[0], 7);
}

void QLinearUnary(Op& op) { Finish(op, op.Emit(FloatName(op), {Real(op, 0)}, op), 3); }

void QLinearBinary(Op& op) { Finish(op, op.Emit(FloatName(op), {Real(op, 0), Real(op, 3)}), 6); }

void QLinearPool(Op& op) {
  if (!op.Flag("channels_last")) return QLinearUnary(op);
  const Operand first = op.Emit("Transpose", {Real(op, 0)}, {{{"perm", Shape{0, 3, 1, 2}}}});
  const Operand pooled = op.Emit(FloatName(op), {first}, op);
  Finish(op, op.Emit("Transpose", {pooled}, {{{"perm", Shape{0, 2, 3, 1}}}}), 3);
}

void QLinearSoftmax(Op& op) {
  const int64_t axis = op.Int("axis", -1);
  if (op.Int("opset", 13) >= 13 || axis == -1) return QLinearUnary(op);
  const Operand data = Real(op, 0);
  const Operand rows = op.Emit("Softmax", {op.Emit("Flatten", {data}, {{{"axis", axis}}})});
  Finish(op, op.Emit("Reshape", {rows, op.Emit("Shape", {data})}), 3);
}

void QLinearConcat(Op& op) {
  Operands parts;
  for (size_t first = 2; first < op.inputs.size(); first += 3) parts.push_back(Real(op, first));
  Finish(op, op.Emit("Concat", parts, op), 0);
}

void QLinearWhere(Op& op) {
  Finish(op, op.Emit("Where", {op.input(0), Real(op, 1), Real(op, 4)}), 7);
}

// The factor at `index` less its zero point, which may be given for each place along `axis`.
Operand Centred(const Op& op, size_t index, int64_t axis) {
  op.MarkQuantized(index);
  const Operand data{op.input(index).id, Type::kFloat};
  const Operand zero_point = op.input(index + 2);
  if (!zero_point.given()) return data;
  if (!op.Known(index + 2).defined()) return op.Emit("Sub", {data, zero_point});
  const Operand one = op.Constant(at::scalar_tensor(1));
  return op.Emit("DequantizeLinear", {data, one, zero_point}, {{{"axis", axis}}});
}

void ConvInteger(Op& op) {
  op.results = {{op.Emit("Conv", {Centred(op, 0, 1), Centred(op, 1, 0)}, op).id, Type::kInt32}};
}

void MatMulInteger(Op& op) {
  op.results = {{op.Emit("MatMul", {Centred(op, 0, -2), Centred(op, 1, -1)}).id, Type::kInt32}};
}

constexpr Operator kOperators[] = {
    {"ConvInteger", Role::kConvolution, ConvInteger},
    {"MatMulInteger", Role::kDense, MatMulInteger},
    {"QLinearConv", Role::kConvolution, QLinearConv},
    {"QLinearMatMul", Role::kDense, QLinearMatMul},
    {"com.microsoft.QGemm", Role::kDense, QGemm},
    {"com.microsoft.QLinearAdd", Role::kArithmetic, QLinearBinary},
    {"com.microsoft.QLinearAveragePool", Role::kPool, QLinearPool},
    {"com.microsoft.QLinearConcat", Role::kOther, QLinearConcat},
    {"com.microsoft.QLinearGlobalAveragePool", Role::kPool, QLinearPool},
    {"com.microsoft.QLinearLeakyRelu", Role::kActivation, QLinearUnary},
    {"com.microsoft.QLinearMul", Role::kArithmetic, QLinearBinary},
    {"com.microsoft.QLinearSigmoid", Role::kActivation, QLinearUnary},
    {"com.microsoft.QLinearSoftmax", Role::kSoftmax, QLinearSoftmax},
    {"com.microsoft.QLinearWhere", Role::kArithmetic, QLinearWhere},
};

}  // namespace

Family IntegerOperators() { return kOperators; }

}  // namespace dxp::onnx
