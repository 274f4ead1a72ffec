// Convolutions and matrix products.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/window.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

// A product of two small tensors can be huge. `terms` is the length of each sum.
void CheckProduct(const Tensor& data, const Tensor& weight, int64_t terms) {
  const auto sums = [&](const Tensor& factor) {
    return static_cast<double>(factor.numel()) / static_cast<double>(std::max<int64_t>(1, terms));
  };
  CheckSize(sums(data) * sums(weight));
}

void Conv(Op& op) {
  const WindowRule rule(op);
  const int64_t groups = op.Int("group", 1);
  if (const Tensor weight = op.Known(1); weight.defined() && weight.dim() == 4) {
    using Kind = Primitive::Kind;
    if (groups == 1 || (groups == weight.size(0) && weight.size(1) == 1))
      op.node.primitive =
          rule.AsPrimitive(groups == 1 ? Kind::kConvolution : Kind::kDepthwise, Spatial(weight));
  }
  // PyTorch's exporter can hand a convolution the longer bias of another. That is a fault to find,
  // and ONNX Runtime runs it, on the first values.
  if (op.Known(1).defined() && op.Known(2).defined() && op.Known(2).numel() > op.Known(1).size(0)) {
    op.inputs[2] = op.Constant(op.Known(2).slice(0, 0, op.Known(1).size(0)), op.inputs[2].type);
  }
  op.Compute([=](Inputs in) {
    const Window window = rule.For(Spatial(in[0]), Spatial(in[1]));
    const Shape none(window.kernel.size(), 0);
    const bool even = window.before == window.after;
    return at::convolution(even ? in[0] : PadEnds(in[0], window.before, window.after, 0), in[1],
                           in[2], window.strides, even ? window.before : none, window.dilations,
                           /*transposed=*/false, none, groups);
  });
}

// Computes the whole output, and then crops what ONNX calls its padding.
void ConvTranspose(Op& op) {
  CheckSize(CountValues(op.Ints("output_shape")));
  op.Compute([rule = WindowRule(op), groups = op.Int("group", 1), extra = op.Ints("output_padding"),
              wanted = op.Ints("output_shape")](Inputs in) {
    const Window window = rule.For(Spatial(in[0]), Spatial(in[1]));
    const size_t axes = window.kernel.size();
    const Shape none(axes, 0);
    const Tensor whole = at::convolution(in[0], in[1], {}, window.strides, none, window.dilations,
                                         /*transposed=*/true, none, groups);
    Shape before(axes);
    Shape after(axes);
    for (size_t i = 0; i < axes; ++i) {
      const int64_t added = extra.empty() ? 0 : extra.at(i);
      int64_t front = window.before[i];
      int64_t total = front + window.after[i];
      if (!wanted.empty() || rule.auto_pad().starts_with("SAME")) {
        total = Spatial(whole)[i] + added -
                (wanted.empty() ? Spatial(in[0])[i] * window.strides[i]
                                : wanted.at(wanted.size() - axes + i));
        const int64_t half = total / 2;
        front = std::max<int64_t>(0, rule.auto_pad() == "SAME_UPPER" ? half : total - half);
      }
      before[i] = -front;
      after[i] = added + front - total;
    }
    const Tensor output = PadEnds(whole, before, after, 0);
    Shape by_channel(axes + 1, 1);
    by_channel[0] = -1;
    return in.Has(2) ? output + in[2].view(by_channel) : output;
  });
}

bool IsMatrix(const Tensor& tensor) {
  return tensor.defined() && tensor.dim() == 2 && tensor.is_floating_point();
}

void Dense(Op& op, bool by_unit) {
  op.node.primitive = {.kind = Primitive::Kind::kDense, .weight_by_unit = by_unit};
  op.Compute([=](Inputs in) {
    CheckProduct(in[0], in[1], in[0].size(-1));
    return at::linear(in[0], by_unit ? in[1] : in[1].t(), in[2]);
  });
}

void Gemm(Op& op) {
  const bool turn_a = op.Flag("transA");
  const bool turn_b = op.Flag("transB");
  const double alpha = op.Float("alpha", 1);
  const double beta = op.Float("beta", 1);
  const Tensor weight = op.Known(1);
  if (!turn_a && alpha == 1 && IsMatrix(weight)) {
    if (!op.input(2).given()) return Dense(op, turn_b);
    const Tensor bias = op.Known(2);
    const int64_t units = weight.size(turn_b ? 0 : 1);
    if (bias.defined() &&
        (bias.numel() == 1 || (bias.numel() == units && bias.size(-1) == units))) {
      const Operand given = op.inputs[2];
      op.inputs[2] = op.Constant(bias.flatten().expand({units}) * beta, given.type);
      auto& radii = op.builder.graph().radii;
      if (radii.contains(given.id))
        radii[op.inputs[2].id] = radii[given.id].flatten().expand({units}) * std::abs(beta);
      return Dense(op, turn_b);
    }
  }
  op.Compute([=](Inputs in) {
    CheckProduct(in[0], in[1], in[0].size(turn_a ? 0 : 1));
    const Tensor product = at::mm(turn_a ? in[0].t() : in[0], turn_b ? in[1].t() : in[1]) * alpha;
    return in.Has(2) ? product + (in[2] * beta) : product;
  });
}

void MatMul(Op& op) {
  if (IsMatrix(op.Known(1))) return Dense(op, /*by_unit=*/false);
  op.Compute([](Inputs in) {
    if (in[1].dim() == 2) CheckProduct(in[0], in[1], in[0].size(-1));
    const std::vector<Tensor> factors = in.Together();
    const at::ScalarType type = at::result_type(factors[0], factors[1]);
    return at::matmul(factors[0].to(type), factors[1].to(type));
  });
}

void Einsum(Op& op) {
  const std::string equation = op.String("equation", "");
  // It is a dense layer if its last output axis comes from the weight alone.
  const bool dense = op.inputs.size() == 2 && op.Known(1).defined() &&
                     equation.find("->") != std::string::npos &&
                     equation.find(equation.back()) > equation.find(',');
  if (dense) op.node.role = Role::kDense;
  op.Compute([=](Inputs in) { return at::einsum(equation, in.Together()); });
}

constexpr Operator kOperators[] = {
    {"Conv", Role::kConvolution, Conv}, {"ConvTranspose", Role::kConvolution, ConvTranspose},
    {"Einsum", Role::kOther, Einsum},   {"Gemm", Role::kDense, Gemm},
    {"MatMul", Role::kDense, MatMul},
};

}  // namespace

Family LinearOperators() { return kOperators; }

}  // namespace dxp::onnx
