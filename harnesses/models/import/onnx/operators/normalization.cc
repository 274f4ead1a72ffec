#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

double Epsilon(const Op& op) { return op.Float("epsilon", 1e-5F); }

Shape AxesFrom(int64_t first, const Tensor& data) {
  Shape axes(data.dim() - Axis(first, data.dim()));
  std::iota(axes.begin(), axes.end(), Axis(first, data.dim()));
  return axes;
}

void BatchNormalization(Op& op) {
  if (!op.Flag("spatial", true)) op.Lack("spatial=0");
  const bool training = op.Flag("training_mode");
  if (!training && op.types.size() > 1) op.Lack("the training outputs of old opsets");
  op.Compute([=, epsilon = Epsilon(op), keep = op.Float("momentum", 0.9F)](Inputs in) -> Results {
    const Tensor output = at::batch_norm(in[0], in[1], in[2], training ? Tensor() : in[3],
                                         training ? Tensor() : in[4], training, 0, epsilon,
                                         /*cudnn_enabled=*/true);
    if (!training) return {output};
    const auto [variance, mean] = at::var_mean(in[0].transpose(0, 1).flatten(1), 1, false);
    return {output, mean.lerp(in[3], keep), variance.lerp(in[4], keep)};
  });
}

void InstanceNormalization(Op& op) {
  op.Compute([epsilon = Epsilon(op)](Inputs in) {
    return at::group_norm(in[0].contiguous(), in[0].size(1), in[1], in[2], epsilon);
  });
}

void GroupNormalization(Op& op) {
  op.Compute([epsilon = Epsilon(op), groups = op.Int("num_groups", 1)](Inputs in) {
    // Before opset 21 there is a scale and a bias for each group, not for each channel.
    const int64_t repeats = in[0].size(1) / std::max<int64_t>(1, in[1].numel());
    return at::group_norm(in[0].contiguous(), groups, in[1].repeat_interleave(repeats),
                          in[2].repeat_interleave(repeats), epsilon);
  });
}

void LayerNormalization(Op& op) {
  std::fill(op.types.begin() + 1, op.types.end(), Type::kFloat);
  op.Compute([epsilon = Epsilon(op), axis = op.Int("axis", -1)](Inputs in) -> Results {
    const Shape shape = in[0].sizes().slice(Axis(axis, in[0].dim())).vec();
    const auto [output, mean, inverse] = at::native_layer_norm(
        in[0], shape, in[1].expand(shape), in.Has(2) ? in[2].expand(shape) : Tensor(), epsilon);
    return {output, mean, inverse};
  });
}

void RmsNormalization(Op& op) {
  op.Compute([epsilon = Epsilon(op), axis = op.Int("axis", -1)](Inputs in) {
    return in[0] * (in[0].square().mean(AxesFrom(axis, in[0]), true) + epsilon).rsqrt() * in[1];
  });
}

void MeanVarianceNormalization(Op& op) {
  op.Compute([axes = op.Get<Shape>("axes", {0, 2, 3})](Inputs in) {
    const auto [deviation, mean] = at::std_mean(in[0], axes, /*unbiased=*/false, /*keepdim=*/true);
    return (in[0] - mean) / (deviation + 1e-9);
  });
}

void LpNormalization(Op& op) {
  op.Compute([axis = op.Int("axis", -1), p = op.Int("p", 2)](Inputs in) {
    const Tensor norm = at::linalg_vector_norm(in[0], p, axis, true);
    return in[0] / at::where(norm == 0, 1, norm);
  });
}

void Lrn(Op& op) {
  const int64_t size = op.Int("size", 1);
  if (size < 1) op.Lack("a size below 1");
  const double alpha = op.Float("alpha", 1e-4F);
  const double beta = op.Float("beta", 0.75F);
  op.Compute([=, bias = op.Float("bias", 1)](Inputs in) {
    const Tensor squares =
        at::constant_pad_nd(in[0].square().movedim(1, -1), {(size - 1) / 2, size / 2});
    const Tensor means = squares.unfold(-1, size, 1).mean(-1).movedim(-1, 1);
    return in[0] * ((means * alpha) + bias).pow(-beta);
  });
}

constexpr Operator kOperators[] = {
    {"BatchNormalization", Role::kNormalization, BatchNormalization},
    {"GroupNormalization", Role::kNormalization, GroupNormalization},
    {"InstanceNormalization", Role::kNormalization, InstanceNormalization},
    {"LRN", Role::kNormalization, Lrn},
    {"LayerNormalization", Role::kNormalization, LayerNormalization},
    {"LpNormalization", Role::kNormalization, LpNormalization},
    {"MeanVarianceNormalization", Role::kNormalization, MeanVarianceNormalization},
    {"RMSNormalization", Role::kNormalization, RmsNormalization},
};

}  // namespace

Family NormalizationOperators() { return kOperators; }

}  // namespace dxp::onnx
