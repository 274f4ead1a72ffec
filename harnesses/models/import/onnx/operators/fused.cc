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

// A mask holds each sequence's length, perhaps followed by its start, or a flag for each key.
Tensor KeysThatCount(const Tensor& mask, int64_t batch, int64_t keys) {
  if (mask.dim() > 1) return (mask != 0).view({batch, 1, -1, keys});
  const Tensor places = at::arange(keys, mask.options());
  const Tensor ends = mask.view({-1, batch, 1, 1, 1});
  return ends.size(0) == 1 ? places < ends[0] : (places < ends[0]).logical_and(places >= ends[1]);
}

// `projected` holds the queries, keys and values side by side. The product that gives them is a
// node of its own, so that it is a layer.
void Attend(Op& op, Operand projected, Operand mask, Operand bias) {
  if (op.Flag("do_rotary")) op.Lack("rotary embeddings");
  Node node{op.node.name, "SelfAttention"};
  node.kernel = [heads = op.Int("num_heads", 1), sizes = op.Ints("qkv_hidden_sizes"),
                 causal = op.Flag("unidirectional"), scale = op.Float("scale", 0),
                 masked = op.Float("mask_filter_value", -10000)](const Call& call) {
    const Inputs in{call};
    std::vector<Tensor> parts =
        sizes.empty() ? in[0].chunk(3, 2) : in[0].split_with_sizes(sizes, 2);
    for (Tensor& part : parts) part = part.unflatten(2, {heads, -1}).transpose(1, 2);
    Tensor scores =
        parts[0].matmul(parts[1].mT()) * (scale == 0 ? 1 / std::sqrt(parts[0].size(3)) : scale);
    const int64_t keys = scores.size(3);
    if (in.Has(2)) scores = scores + in[2];
    if (in.Has(1))
      scores =
          scores +
          (KeysThatCount(in[1].to(scores.device()), scores.size(0), keys).logical_not() * masked);
    if (causal)
      scores = scores.masked_fill(at::ones({keys, keys}, scores.options()).triu(1) > 0, -INFINITY);
    return Results{scores.softmax(-1).matmul(parts[2]).transpose(1, 2).flatten(2)};
  };
  op.results = op.builder.Add(std::move(node), {projected, mask, bias}, {projected.type});
}

void Attention(Op& op) {
  if (op.input(4).given()) op.Lack("a cache");
  Attend(op, Plus(op, op.Emit("MatMul", {op.input(0), op.input(1)}), 2), op.input(3), op.input(5));
}

void QAttention(Op& op) {
  if (op.input(8).given()) op.Lack("a cache");
  op.builder.graph().approximate = true;
  Attend(op, Plus(op, op.Emit("MatMul", {Real(op, 0, 3, 6), Real(op, 1, 4, 7)}), 2), op.input(5),
         {});
}

// `tables` are those of words, positions and segments, then the normalisation's scale and bias.
void Embed(Op& op, const Operands& tables, Operand mask, Operand positions) {
  const Operand ids = op.input(0);
  Node places{op.node.name, "Positions"};
  places.kernel = [](const Call& call) {
    const Inputs in{call};
    const Tensor counted = at::arange(in[0].size(1), in[0].options().dtype(at::kLong));
    return Results{counted.unsqueeze(0),
                   in.Has(1) ? (in[1] != 0).sum(1) : at::zeros({in[0].size(0)}, counted.options())};
  };
  const Operands counts =
      op.builder.Add(std::move(places), {ids, mask}, {Type::kInt64, Type::kInt32});
  Operand sum =
      op.Emit("Add", {op.Emit("Gather", {tables[0], ids}),
                      op.Emit("Gather", {tables[1], positions.given() ? positions : counts[0]})});
  if (tables[2].given()) sum = op.Emit("Add", {sum, op.Emit("Gather", {tables[2], op.input(1)})});
  op.results = {op.Emit("LayerNormalization", {sum, tables[3], tables[4]},
                        {{{"epsilon", op.Get("epsilon", 1e-12F)}}}),
                counts[1], sum};
}

void EmbedLayerNormalization(Op& op) {
  Embed(op, {op.input(2), op.input(3), op.input(4), op.input(5), op.input(6)}, op.input(7),
        op.input(8));
}

// Each of its five tables has a scale six places on, and a zero point five places after that.
void QEmbedLayerNormalization(Op& op) {
  op.builder.graph().approximate = true;
  Operands tables;
  for (size_t i = 2; i < 7; ++i)
    tables.push_back(op.input(i).given() ? Real(op, i, i + 6, i + 11) : Operand());
  Embed(op, tables, op.input(7), {});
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
    {"com.microsoft.Attention", Role::kDense, Attention},
    {"com.microsoft.DynamicQuantizeMatMul", Role::kDense, DynamicQuantizeMatMul},
    {"com.microsoft.EmbedLayerNormalization", Role::kOther, EmbedLayerNormalization},
    {"com.microsoft.FusedConv", Role::kConvolution, FusedConv},
    {"com.microsoft.FusedGemm", Role::kDense, FusedGemm},
    {"com.microsoft.FusedMatMul", Role::kDense, FusedMatMul},
    {"com.microsoft.MatMulIntegerToFloat", Role::kDense, MatMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", Role::kDense, MatMulNBits},
    {"com.microsoft.QAttention", Role::kDense, QAttention},
    {"com.microsoft.QEmbedLayerNormalization", Role::kOther, QEmbedLayerNormalization},
    {"com.microsoft.SkipLayerNormalization", Role::kOther, SkipLayerNormalization},
};

}  // namespace

Family FusedOperators() { return kOperators; }

}  // namespace dxp::onnx
