// What ONNX Runtime's optimiser and weight quantiser leave in a saved model, taken apart again.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

Operand Plus(const Op& op, Operand value, size_t addend) {
  return op.input(addend).given() ? op.Emit("Add", {value, op.input(addend)}) : value;
}

Operand Activate(const Op& op, Operand value, const std::vector<float>& parameters) {
  const std::string name = op.String("activation", "");
  const Operator* known = FindOperator(name);
  if (known == nullptr || known->role != Role::kActivation) op.Lack("the activation " + name);
  const Names keys = name == "Clip" ? Names{"min", "max"} : Names{"alpha", "beta"};
  Attributes attributes;
  for (size_t i = 0; i < parameters.size(); ++i) attributes.values[keys.at(i)] = parameters[i];
  return op.Emit(name, {value}, attributes);
}

void FusedConv(Op& op) {
  const Operand sum = Plus(op, op.Emit("Conv", {op.input(0), op.input(1), op.input(2)}, op), 3);
  op.results = {Activate(op, sum, op.Get<std::vector<float>>("activation_params"))};
}

void FusedGemm(Op& op) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (op.Has(name)) parameters.push_back(op.Get<float>(name));
  }
  op.results = {Activate(op, op.Emit("Gemm", op.inputs, op), parameters)};
}

void FusedMatMul(Op& op) {
  if (op.Flag("transBatchA") || op.Flag("transBatchB")) op.Lack("transposed batches");
  op.Compute([turn_a = op.Flag("transA"), turn_b = op.Flag("transB"),
              alpha = op.Float("alpha", 1)](Inputs in) {
    return at::matmul(turn_a ? in[0].mT() : in[0], turn_b ? in[1].mT() : in[1]) * alpha;
  });
}

void SkipLayerNormalization(Op& op) {
  const Operand sum = Plus(op, Plus(op, op.input(0), 4), 1);
  const Operand normal = op.Emit("LayerNormalization", {sum, op.input(2), op.input(3)},
                                 {{{"epsilon", op.Get("epsilon", 1e-12F)}}});
  op.results = {normal, {}, {}, sum};
}

// The quantised factor at `data`, by the scale and zero point at the other two places.
Operand Real(const Op& op, size_t data, size_t scale, size_t zero_point) {
  op.MarkQuantized(data);
  const Operand steps{op.input(data).id, Type::kFloat};
  const bool shifted = op.input(zero_point).given();
  return op.Emit(
      "Mul", {shifted ? op.Emit("Sub", {steps, op.input(zero_point)}) : steps, op.input(scale)});
}

void MatMulIntegerToFloat(Op& op) {
  op.builder.graph().approximate = true;
  op.results = {Plus(op, op.Emit("MatMul", {Real(op, 0, 2, 4), Real(op, 1, 3, 5)}), 6)};
}

void DynamicQuantizeMatMul(Op& op) {
  const Operand weight = Real(op, 1, 2, 3);
  const Operand bias = op.input(4);
  op.inputs = op.builder.EmitAll(op.node.name, "DynamicQuantizeLinear", {op.input(0)}, {}, 3);
  op.inputs.push_back(bias);
  op.results = {Plus(op, op.Emit("MatMul", {Real(op, 0, 1, 2), weight}), 3)};
}

// Rows of bytes as rows of the small numbers in them, lowest bits first.
Tensor Unpack(const Tensor& bytes, int64_t rows, int64_t bits) {
  const Tensor steps = at::exp2(at::arange(0, 8, bits, at::kFloat));
  return bytes.reshape({rows, -1, 1}).div(steps, "floor").remainder(1 << bits).flatten(1);
}

void MatMulNBits(Op& op) {
  const int64_t bits = op.Int("bits", 4);
  const int64_t units = op.Int("N", 0);
  const bool known = op.Known(1).defined() && op.Known(2).defined() &&
                     op.input(3).given() == op.Known(3).defined();
  if (!known || op.input(4).given() || (bits != 2 && bits != 4 && bits != 8)) {
    op.Lack("computed or reordered weights");
  }
  const Tensor scales = op.Known(2).reshape({units, -1, 1});
  const int64_t blocks = scales.size(1);
  Tensor zeros = at::full({1, 1}, 1 << (bits - 1), at::kFloat);
  if (op.input(3).given()) {
    zeros = op.input(3).type == Type::kUint8 ? Unpack(op.Known(3), units, bits).slice(1, 0, blocks)
                                             : op.Known(3).reshape({units, blocks});
  }
  const Tensor steps = Unpack(op.Known(1), units, bits).view({units, blocks, -1});
  const auto as_matrix = [&](const Tensor& by_block) {
    return by_block.expand_as(steps).flatten(1).narrow(1, 0, op.Int("K", 0)).t();
  };
  const Operand real =
      op.Constant(as_matrix((steps - zeros.unsqueeze(2)) * scales), op.input(0).type);
  op.builder.graph().radii[real.id] = as_matrix(scales.abs() / 2);
  op.builder.graph().approximate = true;
  op.results = {Plus(op, op.Emit("MatMul", {op.input(0), real}), 5)};
}

constexpr Operator kOperators[] = {
    {"com.microsoft.DynamicQuantizeMatMul", Role::kDense, DynamicQuantizeMatMul},
    {"com.microsoft.FusedConv", Role::kConvolution, FusedConv},
    {"com.microsoft.FusedGemm", Role::kDense, FusedGemm},
    {"com.microsoft.FusedMatMul", Role::kDense, FusedMatMul},
    {"com.microsoft.MatMulIntegerToFloat", Role::kDense, MatMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", Role::kDense, MatMulNBits},
    {"com.microsoft.SkipLayerNormalization", Role::kOther, SkipLayerNormalization},
};

}  // namespace

Family FusedOperators() { return kOperators; }

}  // namespace dxp::onnx
