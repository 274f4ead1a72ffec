#include "harnesses/models/torch/script/unfused.h"

#include <torch/csrc/jit/api/compilation_unit.h>

namespace dxp::pytorch {
namespace {

// PyTorch fuses only self-attention with the batch first. A mask of type 1 has a row for each
// input.
constexpr const char* kSource = R"(
def _native_multi_head_attention(
        query, key, value, width: int, heads: int, in_weight, in_bias, out_weight, out_bias,
        mask: Optional[Tensor], need_weights: bool, average: bool, mask_type: Optional[int]):
    packed = torch.linear(query, in_weight, in_bias).unflatten(-1, [3, heads, -1])
    q, k, v = packed.permute(2, 0, 3, 1, 4).unbind(0)
    scores = torch.matmul(q, k.transpose(-1, -2)) * (width / heads) ** -0.5
    if mask is not None:
        hidden = mask != 0
        if mask_type is not None and mask_type == 1:
            hidden = hidden[:, None, None]
        scores = scores.masked_fill(hidden, float("-inf"))
    weights = scores.softmax(-1)
    mixed = torch.matmul(weights, v).transpose(1, 2).flatten(2)
    return torch.linear(mixed, out_weight, out_bias), weights.mean(1) if average else weights

def _transformer_encoder_layer_fwd(
        x, width: int, heads: int, in_weight, in_bias, out_weight, out_bias, gelu: bool,
        norm_first: bool, eps: float, gain_1, shift_1, gain_2, shift_2, weight_1, bias_1,
        weight_2, bias_2, mask: Optional[Tensor], mask_type: Optional[int]):
    y = torch.layer_norm(x, [width], gain_1, shift_1, eps) if norm_first else x
    x = x + _native_multi_head_attention(
        y, y, y, width, heads, in_weight, in_bias, out_weight, out_bias, mask, False, False,
        mask_type)[0]
    if not norm_first:
        x = torch.layer_norm(x, [width], gain_1, shift_1, eps)
    y = torch.layer_norm(x, [width], gain_2, shift_2, eps) if norm_first else x
    y = torch.linear(y, weight_1, bias_1)
    x = x + torch.linear(torch.gelu(y) if gelu else torch.relu(y), weight_2, bias_2)
    return x if norm_first else torch.layer_norm(x, [width], gain_2, shift_2, eps)
)";

}  // namespace

torch::jit::Function* FindUnfused(c10::Symbol op) {
  // Never destroyed, because LibTorch's registries may go first.
  static const auto* const kFunctions = new torch::jit::CompilationUnit(kSource);
  return op.is_aten() ? kFunctions->find_function(op.toUnqualString()) : nullptr;
}

}  // namespace dxp::pytorch
