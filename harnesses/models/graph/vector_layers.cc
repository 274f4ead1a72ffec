#include "harnesses/models/graph/vector_layers.h"

#include <torch/csrc/autograd/custom_function.h>

#include "harnesses/models/graph/vector_kernels.h"

namespace dxp::inline graph {
namespace {

using at::Tensor;
using Kind = Primitive::Kind;

const float* DataOf(const Tensor& values) {
  return values.defined() ? values.data_ptr<float>() : nullptr;
}

// For one call. Its maps are inputs x height x width x channels.
class Convolution : public torch::CustomClassHolder {
 public:
  // `weight` is units x channels x height x width. The bias and the gains may be undefined.
  Convolution(const Primitive& primitive, const Tensor& weight, const Tensor& bias, Tensor gains,
              at::IntArrayRef sizes)
      : bias_(bias.defined() ? bias.contiguous() : bias),
        gains_(std::move(gains)),
        sizes_(sizes.vec()),
        window_{weight.size(2), weight.size(3)},
        units_(weight.size(0)),
        depthwise_(primitive.kind == Kind::kDepthwise) {
    if (primitive.kind != Kind::kDense) {
      strides_ = primitive.strides;
      pads_ = primitive.pads;
    }
    if (depthwise_) {
      weight_ = weight.flatten(1).t();
      weight_ = (gains_.defined() ? weight_ * gains_ : weight_).contiguous();
      return;
    }
    weight_ = weight.permute({0, 2, 3, 1}).flatten(2);
    if (weight_.stride(0) != 1 && weight_.stride(2) != 1) weight_ = weight_.contiguous();
  }

  // Sizes that are wrong or very large are left to ATen and the importer, which refuse them.
  bool Fits() const {
    constexpr double kMostValues = 1 << 27;
    return std::ranges::min(pads_) >= 0 && std::ranges::min(strides_) > 0 &&
           Padded(0) >= window_[0] && Padded(1) >= window_[1] &&
           1.0 * sizes_[0] * Padded(0) * Padded(1) * sizes_[3] < kMostValues &&
           1.0 * sizes_[0] * Out(0) * Out(1) * units_ < kMostValues;
  }

  Tensor Forward(const Tensor& in) const {
    const Tensor padded = pads() ? Zeros() : in.contiguous();
    if (pads()) Inside(padded).copy_(in);
    const Tensor out = at::empty({sizes_[0], Out(0), Out(1), units_}, at::kFloat);
    const auto [windows, results] = Places();
    const Sweep sweep{DataOf(padded), windows, line(), out.data_ptr<float>(),
                      results,        0,       true,   DataOf(bias_)};
    if (depthwise_) {
      SumWindows({DataOf(weight_), Offsets(), units_}, sweep);
    } else {
      Multiply({DataOf(weight_), window_[0], weight_.size(2), units_, weight_.stride(1),
                weight_.stride(2), weight_.stride(0), nullptr, DataOf(gains_)},
               sweep);
    }
    return out;
  }

  // Each slope is spread over its window, so strides and few channels cost nothing extra.
  Tensor Backward(const Tensor& slopes) const {
    const Tensor out = slopes.contiguous();
    const bool pointwise =
        !depthwise_ && !pads() && window_[0] * window_[1] * strides_[0] * strides_[1] == 1;
    const Tensor padded = pointwise ? at::empty(sizes_, at::kFloat) : Zeros();
    const auto [windows, results] = Places();
    const Sweep sweep{DataOf(out), results, 0,        padded.data_ptr<float>(),
                      windows,     line(),  pointwise};
    if (depthwise_) {
      SpreadOverWindows({DataOf(weight_), Offsets(), units_}, sweep);
    } else {
      Multiply({DataOf(weight_), window_[0], units_, weight_.size(2), weight_.stride(1),
                weight_.stride(0), weight_.stride(2), DataOf(gains_)},
               sweep);
    }
    return pads() ? Inside(padded) : padded;
  }

 private:
  using Numbers = std::vector<int64_t>;

  bool pads() const { return std::ranges::max(pads_) > 0; }
  int64_t Padded(int axis) const { return sizes_[1 + axis] + pads_[axis] + pads_[2 + axis]; }
  int64_t Out(int axis) const { return ((Padded(axis) - window_[axis]) / strides_[axis]) + 1; }
  int64_t line() const { return Padded(1) * sizes_[3]; }

  Tensor Zeros() const {
    return at::zeros({sizes_[0], Padded(0), Padded(1), sizes_[3]}, at::kFloat);
  }
  Tensor Inside(const Tensor& padded) const {
    return padded.narrow(1, pads_[0], sizes_[1]).narrow(2, pads_[1], sizes_[2]);
  }

  // Where each window begins, and where its results go.
  std::pair<Numbers, Numbers> Places() const {
    const int64_t rows = Out(0);
    const int64_t columns = Out(1);
    Numbers windows(sizes_[0] * rows * columns);
    Numbers results(windows.size());
    for (int64_t row = 0, place = 0; row < sizes_[0] * rows; ++row) {
      const int64_t top = ((row / rows * Padded(0)) + (row % rows * strides_[0])) * line();
      for (int64_t x = 0; x < columns; ++x, ++place) {
        windows[place] = top + (x * strides_[1] * sizes_[3]);
        results[place] = place * units_;
      }
    }
    return {std::move(windows), std::move(results)};
  }

  Numbers Offsets() const {
    Numbers offsets;
    for (int64_t y = 0; y < window_[0]; ++y) {
      for (int64_t x = 0; x < window_[1]; ++x) offsets.push_back((y * line()) + (x * sizes_[3]));
    }
    return offsets;
  }

  Tensor weight_;
  Tensor bias_;
  Tensor gains_;
  Numbers sizes_;
  Numbers window_;
  Numbers strides_{1, 1};
  Numbers pads_{0, 0, 0, 0};
  int64_t units_;
  bool depthwise_;
};

// NOLINTBEGIN(readability-identifier-naming): autograd chooses the names.
struct Differentiable : torch::autograd::Function<Differentiable> {
  static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& in,
                        const c10::intrusive_ptr<Convolution>* layer) {
    context->saved_data["layer"] = c10::IValue::make_capsule(*layer);
    return (*layer)->Forward(in);
  }

  static std::vector<Tensor> backward(torch::autograd::AutogradContext* context,
                                      const std::vector<Tensor>& slopes) {
    const auto layer = context->saved_data["layer"].toCapsule();
    return {static_cast<const Convolution&>(*layer).Backward(slopes[0]), {}};
  }
};
// NOLINTEND(readability-identifier-naming)

bool HoldsFloats(const Tensor& values) {
  return values.defined() && values.is_cpu() && values.scalar_type() == at::kFloat &&
         values.numel() > 0;
}

// Undefined if the call does not suit the kernels.
Tensor Run(const Primitive& primitive, const Call& call, const Tensor& gains) {
  const auto input = [&](size_t i) {
    return i < call.inputs.size() && call.inputs[i].isTensor() ? call.inputs[i].toTensor()
                                                               : Tensor();
  };
  const Tensor in = input(0);
  Tensor weight = input(1);
  const Tensor bias = input(2);
  const bool dense = primitive.kind == Kind::kDense;
  if (!HoldsFloats(in) || !HoldsFloats(weight) || weight.requires_grad() ||
      (dense ? weight.dim() != 2 || in.dim() == 0 : weight.dim() != 4 || in.dim() != 4))
    return {};
  if (dense) weight = (primitive.weight_by_unit ? weight : weight.t()).unsqueeze(2).unsqueeze(3);
  const int64_t channels = weight.size(primitive.kind == Kind::kDepthwise ? 0 : 1);
  if (in.size(dense ? -1 : 1) != channels ||
      (bias.defined() && (!HoldsFloats(bias) || bias.requires_grad() || bias.dim() != 1 ||
                          bias.numel() != weight.size(0))))
    return {};

  const Tensor map = dense ? in.reshape({-1, 1, 1, channels}) : in.permute({0, 2, 3, 1});
  const auto layer = c10::make_intrusive<Convolution>(primitive, weight, bias, gains, map.sizes());
  if (!layer->Fits()) return {};
  const Tensor out = map.requires_grad() && at::GradMode::is_enabled()
                         ? Differentiable::apply(map, &layer)
                         : layer->Forward(map.detach());
  if (!dense) return out.permute({0, 3, 1, 2});
  std::vector<int64_t> sizes = in.sizes().vec();
  sizes.back() = weight.size(0);
  return out.view(sizes);
}

}  // namespace

bool IsVectorLayer(const Node& node) {
  const Kind kind = node.primitive.kind;
  return (kind == Kind::kConvolution || kind == Kind::kDepthwise || kind == Kind::kDense) &&
         node.precision == at::kFloat;
}

void UseVectorLayers(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (!IsVectorLayer(node)) continue;
    node.kernel = [primitive = node.primitive, usual = node.kernel](const Call& call) {
      const Tensor out = Run(primitive, call, {});
      return out.defined() ? std::vector<c10::IValue>{out} : usual(call);
    };
  }
}

Kernel VectorLayerWithGains(const Node& node, const Tensor& gains) {
  return [primitive = node.primitive, gains = gains.contiguous()](const Call& call) {
    const Tensor out = Run(primitive, call, gains);
    TORCH_CHECK(out.defined(), "its input has another type or shape than on the seeds");
    return std::vector<c10::IValue>{out};
  };
}

}  // namespace dxp::inline graph
