#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

// Batch x heads x positions x size, from that or from batch x positions x features.
Tensor ByHead(const Tensor& values, int64_t heads) {
  return values.dim() == 4 ? values : values.unflatten(2, {heads, -1}).transpose(1, 2);
}

Tensor Like(const Tensor& given, const Tensor& by_head) {
  return given.dim() == 4 ? by_head : by_head.transpose(1, 2).flatten(2);
}

// Adds the mask, the causal rule and the keys' true lengths.
Tensor Mask(Tensor scores, Inputs in, bool causal) {
  const int64_t keys = scores.size(3);
  if (in.Has(3)) {
    const bool flags = in[3].scalar_type() == at::kBool;
    const Tensor mask = flags ? in[3].to(scores.scalar_type()).log() : in[3];
    scores = scores + at::constant_pad_nd(mask, {0, keys - mask.size(-1)}, -INFINITY);
  }
  const auto places = [&](int64_t count) { return at::arange(count, scores.options()); };
  if (causal) {
    const Tensor last = places(scores.size(2)).unsqueeze(1) + (in.Has(4) ? in[4].size(2) : 0);
    scores = scores.masked_fill(places(keys) > last, -INFINITY);
  }
  if (!in.Has(6)) return scores;
  return scores.masked_fill(places(keys) >= in.Indices(6, scores).view({-1, 1, 1, 1}), -INFINITY);
}

void Attention(Op& op) {
  op.Compute([query_heads = op.Int("q_num_heads", 1), key_heads = op.Int("kv_num_heads", 1),
              scale = op.Float("scale", 0), cap = op.Float("softcap", 0),
              shown = op.Int("qk_matmul_output_mode", 0),
              causal = op.Flag("is_causal")](Inputs in) -> Results {
    const Tensor queries = ByHead(in[0], query_heads);
    const auto with_past = [&](size_t now, size_t past) {
      const Tensor values = ByHead(in[now], key_heads);
      return in.Has(past) ? at::cat({in[past], values}, 2) : values;
    };
    const Tensor keys = with_past(1, 4);
    const Tensor values = with_past(2, 5);
    const auto shared = [&](const Tensor& by_group) {
      const int64_t group = queries.size(1) / std::max<int64_t>(1, by_group.size(1));
      return group == 1 ? by_group : by_group.repeat_interleave(group, 1);
    };
    std::array<Tensor, 4> stages;
    stages[0] = (queries * (scale == 0 ? 1 / std::sqrt(queries.size(3)) : scale))
                    .matmul(shared(keys).transpose(2, 3));
    stages[1] = Mask(stages[0], in, causal);
    stages[2] = cap > 0 ? (stages[1] / cap).tanh() * cap : stages[1];
    stages[3] = stages[2].softmax(-1);
    return {Like(in[0], stages[3].matmul(shared(values))), keys, values, stages.at(shown)};
  });
}

void RotaryEmbedding(Op& op) {
  op.Compute([heads = op.Int("num_heads", 1), interleaved = op.Flag("interleaved")](Inputs in) {
    const Tensor data = ByHead(in[0], heads);
    const auto angles = [&](size_t i) {
      return (in.Has(3) ? in[i].index({in.Indices(3, in[i])}) : in[i]).unsqueeze(1);
    };
    const Tensor cos = angles(1);
    const Tensor sin = angles(2);
    const int64_t turned = 2 * cos.size(-1);
    const int64_t pair_axis = interleaved ? 4 : 3;
    const std::vector<Tensor> pairs = data.slice(3, 0, turned)
                                          .unflatten(3, interleaved ? Shape{-1, 2} : Shape{2, -1})
                                          .unbind(pair_axis);
    const Tensor rotated = at::stack(
        {(pairs[0] * cos) - (pairs[1] * sin), (pairs[0] * sin) + (pairs[1] * cos)}, pair_axis);
    return Like(in[0], at::cat({rotated.flatten(3), data.slice(3, turned)}, 3));
  });
}

constexpr Operator kOperators[] = {
    {"Attention", Role::kOther, Attention},
    {"RotaryEmbedding", Role::kOther, RotaryEmbedding},
};

}  // namespace

Family AttentionOperators() { return kOperators; }

}  // namespace dxp::onnx
