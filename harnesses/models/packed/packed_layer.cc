#include "harnesses/models/packed/packed_layer.h"

#include <torch/csrc/autograd/custom_function.h>

#include <mutex>

#include "harnesses/models/packed/kernels.h"

namespace dxp {
namespace {

using at::Tensor;

// Its tensors are inputs x height x width x channels.
class Convolution {
 public:
  Convolution(const Primitive& primitive, Tensor weight, const Tensor& bias)
      : weight_(std::move(weight)), bias_(bias.contiguous()) {
    if (primitive.kind == Primitive::Kind::kConvolution) {
      strides_ = primitive.strides;
      pads_ = primitive.pads;
    }
    const Tensor rows = weight_.permute({2, 3, 1, 0}).contiguous();
    forward_ = Panels(rows.data_ptr<float>(), weight_.size(2), line(), weight_.size(0));
  }

  Tensor Forward(const Tensor& in) const {
    Tensor padded;
    if (std::ranges::max(pads_) == 0) {
      padded = in.contiguous();
    } else {
      padded = Padded(in.sizes());
      Inside(padded, in.sizes()).copy_(in);
    }
    const auto size = [&](int axis) {
      return ((padded.size(1 + axis) - weight_.size(2 + axis)) / strides_[axis]) + 1;
    };
    const Tensor out = at::empty({in.size(0), size(0), size(1), weight_.size(0)}, at::kFloat);
    const auto [windows, results] = Places(padded, out);
    Multiply(forward_, {padded.data_ptr<float>(), windows, padded.size(2) * padded.size(3),
                        out.data_ptr<float>(), results, 0, bias_.data_ptr<float>()});
    return out;
  }

  // Each slope is spread over its window, so strides and few channels cost nothing extra.
  Tensor Backward(const Tensor& slopes, at::IntArrayRef sizes) const {
    std::call_once(packed_, [&] {
      const Tensor rows = weight_.permute({2, 0, 3, 1}).contiguous();
      backward_ = Panels(rows.data_ptr<float>(), weight_.size(2), weight_.size(0), line());
    });
    const Tensor out = slopes.contiguous();
    const Tensor padded = Padded(sizes);
    const auto [windows, results] = Places(padded, out);
    Multiply(backward_, {out.data_ptr<float>(), results, 0, padded.data_ptr<float>(), windows,
                         padded.size(2) * padded.size(3)});
    return Inside(padded, sizes);
  }

 private:
  using Offsets = std::vector<int64_t>;

  // The values in one row of a window.
  int line() const { return static_cast<int>(weight_.size(3) * weight_.size(1)); }

  Tensor Padded(at::IntArrayRef sizes) const {
    return at::zeros(
        {sizes[0], sizes[1] + pads_[0] + pads_[2], sizes[2] + pads_[1] + pads_[3], sizes[3]},
        at::kFloat);
  }

  Tensor Inside(const Tensor& padded, at::IntArrayRef sizes) const {
    return padded.narrow(1, pads_[0], sizes[1]).narrow(2, pads_[1], sizes[2]);
  }

  std::pair<Offsets, Offsets> Places(const Tensor& padded, const Tensor& out) const {
    std::pair<Offsets, Offsets> places;
    const auto [height, width, channels] =
        std::tuple(padded.size(1), padded.size(2), padded.size(3));
    const auto [rows, columns, units] = std::tuple(out.size(1), out.size(2), out.size(3));
    for (int64_t line = 0, lines = out.size(0) * rows; line < lines; ++line) {
      const int64_t top = (line / rows * height) + (line % rows * strides_[0]);
      for (int64_t x = 0; x < columns; ++x) {
        places.first.push_back(((top * width) + (x * strides_[1])) * channels);
        places.second.push_back(((line * columns) + x) * units);
      }
    }
    return places;
  }

  Tensor weight_;
  Tensor bias_;
  std::vector<int64_t> strides_{1, 1};
  std::vector<int64_t> pads_{0, 0, 0, 0};
  Panels forward_;
  mutable Panels backward_;  // Packed at the first gradient.
  mutable std::once_flag packed_;
};

// NOLINTBEGIN(readability-identifier-naming): autograd chooses the names.
struct Differentiable : torch::autograd::Function<Differentiable> {
  static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& in,
                        const Convolution* layer) {
    context->saved_data["layer"] = reinterpret_cast<int64_t>(layer);
    context->saved_data["sizes"] = in.sizes();
    return layer->Forward(in);
  }

  static std::vector<Tensor> backward(torch::autograd::AutogradContext* context,
                                      const std::vector<Tensor>& slopes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* layer = reinterpret_cast<const Convolution*>(context->saved_data["layer"].toInt());
    return {layer->Backward(slopes[0], context->saved_data["sizes"].toIntVector()), {}};
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

Kernel PackedLayer(const Primitive& primitive, const Tensor& weight, const Tensor& bias) {
  return [layer = std::make_shared<const Convolution>(primitive, weight, bias),
          channels = weight.size(1), dense = primitive.kind == Primitive::Kind::kDense](
             const Call& call) -> std::vector<c10::IValue> {
    const Tensor& in = call.inputs[0].toTensor();
    TORCH_CHECK(in.size(dense ? -1 : 1) == channels, "its input has another number of channels");
    if (!dense)
      return {Differentiable::apply(in.permute({0, 2, 3, 1}), layer.get()).permute({0, 3, 1, 2})};
    std::vector<int64_t> sizes = in.sizes().vec();
    sizes.back() = -1;
    return {Differentiable::apply(in.reshape({-1, 1, 1, channels}), layer.get()).view(sizes)};
  };
}

}  // namespace dxp
