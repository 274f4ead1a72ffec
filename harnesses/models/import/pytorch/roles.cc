#include "harnesses/models/import/pytorch/roles.h"

#include <array>

namespace dxp::pytorch {
namespace {

using Kind = Primitive::Kind;

// Operators by their stems.
constexpr auto kRoles = std::to_array<std::pair<Role, std::string_view>>({
    {Role::kConvolution,
     "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
     "_convolution _convolution_mode"},
    {Role::kDense, "linear addmm mm bmm matmul"},
    {Role::kPool,
     "max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices "
     "max_pool3d_with_indices avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d "
     "adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d "
     "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d"},
    {Role::kSoftmax, "softmax _softmax log_softmax _log_softmax"},
    {Role::kNormalization,
     "batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training "
     "layer_norm native_layer_norm group_norm native_group_norm instance_norm rms_norm"},
    {Role::kActivation,
     "relu relu6 leaky_relu prelu rrelu elu selu celu gelu silu mish sigmoid log_sigmoid tanh "
     "hardtanh hardsigmoid hardswish hardshrink softshrink softplus threshold erf clamp clip "
     "clamp_min clamp_max"},
    {Role::kArithmetic,
     "add sub rsub mul div neg abs pow sqrt rsqrt exp log maximum minimum where gt ge lt le"},
    {Role::kIdentity,
     "dropout feature_dropout alpha_dropout feature_alpha_dropout native_dropout clone contiguous "
     "detach alias to _to_copy type_as cpu lift_fresh_copy fake_quantize_per_tensor_affine "
     "fake_quantize_per_channel_affine quantize_per_tensor quantize_per_channel "
     "dequantize_per_tensor dequantize_per_channel"},
    {Role::kReshape,
     "view _unsafe_view view_as reshape reshape_as flatten unflatten squeeze unsqueeze permute "
     "transpose t movedim swapaxes first_row"},
});

bool Among(const std::string& word, std::string_view words) {
  return fmt::format(" {} ", words).find(" " + word + " ") != std::string::npos;
}

int64_t Rank(const c10::IValue& value) { return value.isTensor() ? value.toTensor().dim() : -1; }

// A mean or a maximum over all positions of a feature map is a global pooling.
bool PoolsGlobally(const Stack& arguments) {
  const int64_t rank = Rank(arguments[0]);
  if (rank < 4 || arguments.size() < 2 || !arguments[1].isIntList()) return false;
  std::vector<int64_t> axes = arguments[1].toIntVector();
  for (int64_t& axis : axes) axis = (axis + rank) % rank;
  std::ranges::sort(axes);
  const bool channels_last = rank == 4 && axes == std::vector<int64_t>{1, 2};
  return channels_last || (std::ssize(axes) == rank - 2 && axes[0] >= 2);
}

// An einsum of data and a weight is a dense layer if its last axis comes from the weight alone.
bool ContractsLikeDense(const Stack& arguments) {
  const std::string& equation = arguments[0].toStringRef();
  return arguments[1].toListRef().size() == 2 && equation.find("->") != std::string::npos &&
         equation.find(equation.back()) > equation.find(',');
}

// Reads a call's arguments by name.
class Named {
 public:
  Named(const Operator& op, const Stack& arguments) : op_(op), arguments_(arguments) {}

  // PyTorch lets one number stand for both axes. Empty if the argument is not a list of numbers.
  std::vector<int64_t> Pair(const std::string& name) const {
    const c10::IValue value = Get(name);
    std::vector<int64_t> pair = value.isIntList() ? value.toIntVector() : std::vector<int64_t>{};
    if (pair.size() == 1) pair.push_back(pair[0]);
    return pair;
  }

  // Whether the argument is absent or equal to `number`.
  bool Is(const std::string& name, double number) const {
    const c10::IValue value = Get(name);
    return value.isNone() || (value.isScalar() && value.toScalar().toDouble() == number);
  }

 private:
  c10::IValue Get(const std::string& name) const {
    const std::optional<size_t> position = op_.Find(name);
    return position ? arguments_.at(*position) : c10::IValue();
  }

  const Operator& op_;
  const Stack& arguments_;
};

Primitive Window(Kind kind, const std::vector<int64_t>& window, const Named& named) {
  const std::vector<int64_t> pads = named.Pair("padding");
  const std::vector<int64_t> strides = named.Pair("stride");
  const bool plain =
      pads.size() == 2 &&
      (kind == Kind::kAveragePool || named.Pair("dilation") == std::vector<int64_t>{1, 1}) &&
      (kind == Kind::kDepthwise || named.Is("groups", 1)) && named.Is("transposed", 0) &&
      named.Is("ceil_mode", 0);
  if (!plain) return {};
  return {kind, window, strides.empty() ? window : strides, {pads[0], pads[1], pads[0], pads[1]}};
}

}  // namespace

Role RoleOf(const Operator& op, const Stack& arguments) {
  if (op.name == "aten::einsum" && ContractsLikeDense(arguments)) return Role::kDense;
  if (std::ranges::none_of(arguments, &c10::IValue::isTensor)) return Role::kOther;
  const std::string stem = op.Stem();
  if (Among(stem, "mean amax") && PoolsGlobally(arguments)) return Role::kPool;
  const auto* row =
      std::ranges::find_if(kRoles, [&](const auto& one) { return Among(stem, one.second); });
  if (row == kRoles.end()) return Role::kOther;
  // Without a batch axis, the channels are not where the role says.
  const bool unbatched =
      row->first == Role::kConvolution && Rank(arguments[0]) != Rank(arguments[1]);
  return unbatched ? Role::kOther : row->first;
}

Primitive PrimitiveOf(const Operator& op, const Stack& arguments, const c10::IValue& result) {
  if (!result.isTensor() || result.toTensor().scalar_type() != at::kFloat) return {};
  const std::string stem = op.Stem();
  const Named named(op, arguments);
  const int64_t rank = Rank(result);
  if (stem == "relu") return {Kind::kRelu};
  if (rank == 4 && Among(stem, "conv2d convolution _convolution")) {
    const at::IntArrayRef sizes = arguments[1].toTensor().sizes();
    const bool depthwise = sizes[1] == 1 && !named.Is("groups", 1) && named.Is("groups", sizes[0]);
    return Window(depthwise ? Kind::kDepthwise : Kind::kConvolution, sizes.slice(2).vec(), named);
  }
  if (rank == 4 && stem == "max_pool2d") {
    return Window(Kind::kMaxPool, named.Pair("kernel_size"), named);
  }
  if (rank == 4 && stem == "avg_pool2d" && named.Is("divisor_override", NAN))
    return Window(Kind::kAveragePool, named.Pair("kernel_size"), named);
  if (rank == 4 && stem == "adaptive_avg_pool2d" &&
      named.Pair("output_size") == std::vector<int64_t>{1, 1})
    return {Kind::kAveragePool};
  if (rank >= 2 && stem == "linear") return {Kind::kDense};
  if (rank != 2) return {};
  if (stem == "addmm" && Rank(arguments[0]) == 1 && named.Is("alpha", 1) && named.Is("beta", 1)) {
    return {.kind = Kind::kDense, .weight_by_unit = false};
  }
  if (Among(stem, "flatten view reshape") && result.toTensor().size(0) == 1)
    return {Kind::kFlatten};
  return {};
}

bool IgnoresValues(const Operator& op) {
  return Among(op.Stem(),
               "size sym_size stride sym_stride numel sym_numel dim len dtype device layout "
               "is_floating_point is_complex is_contiguous is_cuda is_cpu is_nested is_sparse "
               "is_quantized is_meta is_mkldnn is_mps is_xpu zeros_like ones_like empty_like "
               "new_zeros new_ones new_empty");
}

bool Quantises(const Operator& op) { return op.name.find("quantize") != std::string::npos; }

}  // namespace dxp::pytorch
