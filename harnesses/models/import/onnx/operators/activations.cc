#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

template <Tensor (*Function)(const Tensor&)>
void Plain(Op& op) {
  op.Compute([](Inputs in) { return Function(in[0]); });
}

void Relu(Op& op) {
  op.node.primitive.kind = Primitive::Kind::kRelu;
  Plain<at::relu>(op);
}

void LeakyRelu(Op& op) {
  op.Compute(
      [slope = op.Float("alpha", 0.01F)](Inputs in) { return at::leaky_relu(in[0], slope); });
}

void PRelu(Op& op) {
  op.Compute([](Inputs in) { return at::where(in[0] < 0, in[0] * in[1], in[0]); });
}

void ThresholdedRelu(Op& op) {
  op.Compute([alpha = op.Float("alpha", 1)](Inputs in) { return at::threshold(in[0], alpha, 0); });
}

void Elu(Op& op) {
  op.Compute([alpha = op.Float("alpha", 1)](Inputs in) { return at::elu(in[0], alpha); });
}

void Celu(Op& op) {
  op.Compute([alpha = op.Float("alpha", 1)](Inputs in) { return at::celu(in[0], alpha); });
}

void Selu(Op& op) {
  const double alpha = op.Float("alpha", 1.67326319F);
  const double gamma = op.Float("gamma", 1.05070102F);
  op.Compute([=](Inputs in) { return at::elu(in[0], alpha, gamma); });
}

void Gelu(Op& op) {
  op.Compute(
      [form = op.String("approximate", "none")](Inputs in) { return at::gelu(in[0], form); });
}

// ONNX Runtime's fusions of a bias and a GELU.
template <bool Fast>
void BiasGelu(Op& op) {
  op.results = {op.Emit("Gelu", {op.input(1).given() ? op.Emit("Add", op.inputs) : op.input(0)},
                        {{{"approximate", Fast ? "tanh" : "none"}}})};
}

template <double Alpha>
void Swish(Op& op) {
  op.Compute(
      [alpha = op.Float("alpha", Alpha)](Inputs in) { return in[0] * at::sigmoid(in[0] * alpha); });
}

void HardSigmoid(Op& op) {
  const double alpha = op.Float("alpha", 0.2F);
  const double beta = op.Float("beta", 0.5F);
  op.Compute([=](Inputs in) { return ((in[0] * alpha) + beta).clamp(0, 1); });
}

void Softplus(Op& op) {
  op.Compute([](Inputs in) { return at::softplus(in[0]); });
}

void Softsign(Op& op) {
  op.Compute([](Inputs in) { return in[0] / (in[0].abs() + 1); });
}

void Shrink(Op& op) {
  op.Compute([bias = op.Float("bias", 0), limit = op.Float("lambd", 0.5F)](Inputs in) {
    return at::where(in[0].abs() > limit, in[0] - (in[0].sign() * bias), 0);
  });
}

void Clip(Op& op) {
  // Bounds are read now if they can be, since reading one on a GPU is a wait.
  const auto bound = [&](size_t i, const char* name) -> std::optional<at::Scalar> {
    if (op.Known(i).defined()) return op.Known(i).item();
    return op.Has(name) ? std::optional<at::Scalar>(op.Float(name, 0)) : std::nullopt;
  };
  op.Compute([min = bound(1, "min"), max = bound(2, "max")](Inputs in) {
    const auto low = !min && in.Has(1) ? in[1].item() : min;
    const auto high = !max && in.Has(2) ? in[2].item() : max;
    return low || high ? in[0].clamp(low, high) : in[0];
  });
}

// Before opset 13 these work on all axes from `axis` on, as one.
template <typename Function>
void AlongAxis(Op& op, Function function) {
  const bool flattens = op.opset < 13;
  op.Compute([=, axis = op.Int("axis", flattens ? 1 : -1)](Inputs in) {
    return flattens ? function(in[0].flatten(axis), -1).view(in[0].sizes()) : function(in[0], axis);
  });
}

void Softmax(Op& op) {
  AlongAxis(op, [](const Tensor& x, int64_t axis) { return x.softmax(axis); });
}

void LogSoftmax(Op& op) {
  AlongAxis(op, [](const Tensor& x, int64_t axis) { return x.log_softmax(axis); });
}

void Hardmax(Op& op) {
  AlongAxis(op, [](const Tensor& x, int64_t axis) {
    return at::zeros_like(x).scatter(axis, x.argmax(axis, true), 1);
  });
}

constexpr Operator kOperators[] = {
    {"Celu", Role::kActivation, Celu},
    {"Clip", Role::kActivation, Clip},
    {"Elu", Role::kActivation, Elu},
    {"Gelu", Role::kActivation, Gelu},
    {"HardSigmoid", Role::kActivation, HardSigmoid},
    {"HardSwish", Role::kActivation, Plain<at::hardswish>},
    {"Hardmax", Role::kOther, Hardmax},
    {"LeakyRelu", Role::kActivation, LeakyRelu},
    {"LogSoftmax", Role::kSoftmax, LogSoftmax},
    {"Mish", Role::kActivation, Plain<at::mish>},
    {"PRelu", Role::kActivation, PRelu},
    {"Relu", Role::kActivation, Relu},
    {"Selu", Role::kActivation, Selu},
    {"Shrink", Role::kActivation, Shrink},
    {"Sigmoid", Role::kActivation, Plain<at::sigmoid>},
    {"Softmax", Role::kSoftmax, Softmax},
    {"Softplus", Role::kActivation, Softplus},
    {"Softsign", Role::kActivation, Softsign},
    {"Swish", Role::kActivation, Swish<1.0>},
    {"Tanh", Role::kActivation, Plain<at::tanh>},
    {"ThresholdedRelu", Role::kActivation, ThresholdedRelu},
    {"com.microsoft.BiasGelu", Role::kActivation, BiasGelu<false>},
    {"com.microsoft.FastGelu", Role::kActivation, BiasGelu<true>},
    {"com.microsoft.Gelu", Role::kActivation, Gelu},
    {"com.microsoft.QuickGelu", Role::kActivation, Swish<1.702>},
};

}  // namespace

Family ActivationOperators() { return kOperators; }

}  // namespace dxp::onnx
