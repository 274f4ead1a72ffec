#include "harnesses/models/engines/packed_layers.h"

#include <torch/csrc/autograd/custom_function.h>

#include <mutex>

#include "harnesses/models/graph/affine.h"
#include "harnesses/models/graph/graph.h"
#include "harnesses/models/graph/scores.h"
#include "harnesses/models/graph/vector_kernels.h"

namespace dxp::inline engines {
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

// The kernel of a convolution or dense primitive with its weights packed once, and with a gradient
// by its input alone. `weight` is output channels x input channels x height x width; a dense
// layer's has a height and width of 1.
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

using Kind = Primitive::Kind;

// Packing holds a layer's weights twice more.
constexpr int64_t kMostWeights = int64_t{1} << 24;
constexpr int64_t kMostWeightsInAll = int64_t{1} << 26;

class Packer {
 public:
  Packer(const GraphEngine& engine, const Trace& trace)
      : graph_(engine.graph()), trace_(trace), uses_(trace.size()) {
    for (const Node& node : graph_.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) ++uses_[id];
      }
    }
    ++uses_[engine.scores()];
    for (const TappedLayer& layer : engine.layers()) {
      ++uses_[layer.before.value];
      ++uses_[layer.after.value];
    }
  }

  // Empty if nothing is packed.
  std::vector<Node> Nodes() const {
    int64_t weights = 0;
    for (const Node& node : graph_.nodes)
      weights += Suits(node) ? trace_[node.inputs[1]].toTensor().numel() : 0;
    if (weights > kMostWeightsInAll) return {};
    std::vector<Node> nodes;
    bool packed = false;
    for (auto node = graph_.nodes.begin(); node != graph_.nodes.end(); ++node) {
      Node& copy = nodes.emplace_back(*node);
      if (!Suits(*node)) continue;
      auto [weight, bias] = WeightsOf(*node);
      if (node + 1 != graph_.nodes.end() && Folds(*node, node[1])) {
        const Affine affine = ProbeAffine(*++node, trace_);
        const auto by_channel = [](const at::Tensor& all) {
          return all[0].reshape({all.size(1), -1}).select(1, 0);
        };
        weight = weight * by_channel(affine.scales).view({-1, 1, 1, 1});
        bias = (bias * by_channel(affine.scales)) + by_channel(affine.shifts);
        copy.outputs = {node->outputs[0]};
      }
      copy.inputs.resize(1);
      copy.kernel = PackedLayer(copy.primitive, weight, bias);
      packed = true;
    }
    return packed ? nodes : std::vector<Node>();
  }

 private:
  bool IsFloats(ValueId id) const {
    return trace_[id].isTensor() && trace_[id].toTensor().scalar_type() == at::kFloat;
  }

  bool Suits(const Node& node) const {
    if (node.primitive.kind != Kind::kConvolution && node.primitive.kind != Kind::kDense)
      return false;
    return IsFloats(node.inputs[0]) && IsFloats(node.inputs[1]) &&
           trace_[node.inputs[1]].toTensor().numel() <= kMostWeights &&
           std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                       [&](ValueId id) { return graph_.IsConstant(id); });
  }

  bool Folds(const Node& node, const Node& next) const {
    const bool channels_second =
        node.primitive.kind == Kind::kConvolution || trace_[node.outputs[0]].toTensor().dim() == 2;
    return channels_second && next.role == Role::kNormalization && IsAffine(graph_, next) &&
           next.inputs[0] == node.outputs[0] && uses_[node.outputs[0]] == 1;
  }

  std::pair<at::Tensor, at::Tensor> WeightsOf(const Node& node) const {
    at::Tensor weight = trace_[node.inputs[1]].toTensor();
    if (node.primitive.kind == Kind::kDense)
      weight = (node.primitive.weight_by_unit ? weight : weight.t()).unsqueeze(2).unsqueeze(3);
    return {weight, BiasOf(node, trace_, weight.size(0))};
  }

  const Graph& graph_;
  const Trace& trace_;
  std::vector<int> uses_;
};

}  // namespace

std::unique_ptr<Engine> TryPacked(const GraphEngine& engine, const Trace& trace,
                                  std::span<const float> probe) try {
  const at::NoGradGuard no_gradients;
  std::vector<Node> nodes = Packer(engine, trace).Nodes();
  if (nodes.empty()) return nullptr;
  auto packed = std::make_unique<GraphEngine>(engine.With(std::move(nodes)));
  // Another order of summing can tip a rounding. A second row shows any mistake in the batch.
  const double tolerance = engine.graph().approximate ? 5e-2 : 1e-4;
  const at::Tensor expected =
      ToScores(trace[engine.scores()].toTensor().reshape({1, -1}), engine.scores_kind());
  const Matrix actual =
      packed->Run({.inputs = {probe, probe}, .objectives = {FirstScore(), FirstScore()}}).scores;
  if (!Agree(expected.repeat({1, 2})[0], at::tensor(actual.data), tolerance)) return nullptr;
  return packed;
} catch (const Unsupported&) {
  return nullptr;  // Some node cannot take a map with its channels last.
}

}  // namespace dxp::inline engines
