#include "harnesses/models/torch/exported/python_operators.h"

#include <ATen/ATen.h>

#include <cmath>
#include <map>

namespace dxp::pytorch {
namespace {

// Doubles hold every size exactly, and dividing them by zero does not stop the process.
struct SizeOperator {
  enum class Result { kAsArguments, kInt, kFloat, kBool };

  Result result;
  double (*apply)(double, double);
};

using enum SizeOperator::Result;

const std::map<std::string, SizeOperator> kSizeOperators = {
    {"_operator.add", {kAsArguments, [](double a, double b) { return a + b; }}},
    {"_operator.sub", {kAsArguments, [](double a, double b) { return a - b; }}},
    {"_operator.mul", {kAsArguments, [](double a, double b) { return a * b; }}},
    {"_operator.floordiv", {kAsArguments, [](double a, double b) { return std::floor(a / b); }}},
    {"_operator.mod",
     {kAsArguments, [](double a, double b) { return a - (b * std::floor(a / b)); }}},
    {"_operator.pow", {kAsArguments, [](double a, double b) { return std::pow(a, b); }}},
    {"_operator.neg", {kAsArguments, [](double a, double) { return -a; }}},
    {"_operator.pos", {kAsArguments, [](double a, double) { return a; }}},
    {"torch.sym_max", {kAsArguments, [](double a, double b) { return std::max(a, b); }}},
    {"torch.sym_min", {kAsArguments, [](double a, double b) { return std::min(a, b); }}},
    {"_operator.truediv", {kFloat, [](double a, double b) { return a / b; }}},
    {"torch.sym_float", {kFloat, [](double a, double) { return a; }}},
    {"torch._sym_sqrt", {kFloat, [](double a, double) { return std::sqrt(a); }}},
    {"torch.sym_int", {kInt, [](double a, double) { return std::trunc(a); }}},
    {"math.trunc", {kInt, [](double a, double) { return std::trunc(a); }}},
    {"_operator.eq", {kBool, [](double a, double b) -> double { return a == b; }}},
    {"_operator.ne", {kBool, [](double a, double b) -> double { return a != b; }}},
    {"_operator.lt", {kBool, [](double a, double b) -> double { return a < b; }}},
    {"_operator.le", {kBool, [](double a, double b) -> double { return a <= b; }}},
    {"_operator.gt", {kBool, [](double a, double b) -> double { return a > b; }}},
    {"_operator.ge", {kBool, [](double a, double b) -> double { return a >= b; }}},
    {"_operator.and_", {kBool, [](double a, double b) -> double { return a != 0 && b != 0; }}},
    {"_operator.or_", {kBool, [](double a, double b) -> double { return a != 0 || b != 0; }}},
    {"torch.sym_not", {kBool, [](double a, double) -> double { return a == 0; }}},
};

// Arguments: input, scale, zero point, the axis if per channel, least and largest whole number.
void Quantise(Stack& stack, bool per_channel, bool back) {
  const at::Tensor input = stack.at(0).toTensor().to(at::kFloat);
  const auto parameter = [&](const c10::IValue& value) {
    if (value.isNone()) return at::zeros({}, input.options());
    if (!value.isTensor()) return at::scalar_tensor(value.toScalar(), input.options());
    std::vector<int64_t> shape(input.dim(), 1);
    if (per_channel) shape.at(c10::maybe_wrap_dim(stack.at(3).toInt(), input.dim())) = -1;
    return value.toTensor().to(at::kFloat).reshape(shape);
  };
  const at::Tensor scale = parameter(stack.at(1));
  const at::Tensor zero = parameter(stack.at(2));
  if (back) {
    stack = {(input - zero) * scale};
    return;
  }
  const auto bound = [&](size_t at) {
    const c10::IValue& value = stack.at(at + (per_channel ? 1 : 0));
    return value.isTensor() ? value.toTensor().item<double>() : value.toScalar().toDouble();
  };
  const at::Tensor steps = input * scale.reciprocal();
  const at::Tensor rounded = steps.detach().round() + zero;
  const at::Tensor clamped = rounded.clamp(bound(3), bound(4));
  // A value at an end of the range, such as a black pixel, is not saturated and keeps its gradient.
  stack = {clamped + at::where(clamped == rounded, steps - steps.detach(), 0)};
}

}  // namespace

std::optional<Operator> FindSizeOperator(const std::string& target) {
  const auto found = kSizeOperators.find(target);
  if (found == kSizeOperators.end()) return std::nullopt;
  return Operator{.name = target, .run = [op = found->second](Stack& stack) {
                    const double value = op.apply(stack.at(0).toScalar().toDouble(),
                                                  stack.back().toScalar().toDouble());
                    const bool real = stack.front().isDouble() || stack.back().isDouble();
                    if (op.result == kBool) {
                      stack = {value != 0};
                    } else if (op.result == kFloat || (op.result == kAsArguments && real)) {
                      stack = {value};
                    } else {
                      stack = {c10::Scalar(value).toLong()};
                    }
                  }};
}

std::optional<Operator> FindQuantisationOperator(const std::string& name) {
  for (const bool back : {false, true}) {
    for (const bool per_channel : {false, true}) {
      if (name != fmt::format("quantized_decomposed::{}quantize_per_{}", back ? "de" : "",
                              per_channel ? "channel" : "tensor")) {
        continue;
      }
      return Operator{.name = name,
                      .run = [=](Stack& stack) { Quantise(stack, per_channel, back); }};
    }
  }
  return std::nullopt;
}

}  // namespace dxp::pytorch
