#include "harnesses/models/engines/chain/chain.h"

#include <ATen/ATen.h>

#include <ranges>

#include "harnesses/models/graph/affine.h"
#include "harnesses/models/graph/graph_engine.h"

namespace dxp::inline engines {
namespace {

constexpr int64_t kMostValues = int64_t{1} << 17;  // In all buffers, for one input.

using Kind = Primitive::Kind;

std::vector<float> ToVector(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.to(at::kFloat).contiguous();
  return {dense.data_ptr<float>(), dense.data_ptr<float>() + dense.numel()};
}

// Without resizing and rounding, preprocessing picks, scales and shifts. Three probes tell how.
Chain::Feeding FindFeeds(const Preprocessor& preprocessor, int64_t size) {
  const at::Tensor zeros = at::zeros({1, size}, at::kDouble);
  const at::Tensor offsets = preprocessor(zeros).flatten();
  const at::Tensor scales = preprocessor(zeros + 1).flatten() - offsets;
  const at::Tensor places = preprocessor(zeros + at::arange(size)).flatten();
  Chain::Feeding feeding{{}, ToVector(scales), ToVector(offsets)};
  for (const float source : ToVector(((places - offsets) / scales).round())) {
    if (!(source >= 0 && source < size)) return {};
    feeding.sources.push_back(static_cast<int>(source));
  }
  feeding.in_order = std::ranges::equal(feeding.sources, std::views::iota(int64_t{0}, size));
  return feeding;
}

std::optional<Chain::Buffer> BufferOf(const c10::IValue& value) {
  if (!value.isTensor()) return std::nullopt;
  const at::Tensor& tensor = value.toTensor();
  if (tensor.dim() < 2 || tensor.size(0) != 1 || tensor.scalar_type() != at::kFloat)
    return std::nullopt;
  if (tensor.dim() != 4) return Chain::Buffer{static_cast<int>(tensor.numel())};
  const auto size = [&](int axis) { return static_cast<int>(tensor.size(axis)); };
  return Chain::Buffer{size(1), size(2), size(3)};
}

class Planner {
 public:
  Planner(const Graph& graph, Chain& chain) : graph_(graph), chain_(chain) {}

  void AddBuffer(Chain::Buffer buffer) {
    buffer.start = chain_.floats;
    chain_.floats += static_cast<size_t>(buffer.size()) * chain_.kernels.lanes;
    chain_.buffers.push_back(buffer);
  }

  // `in` is the shape in which the node sees the last buffer. Returns false if it is no primitive.
  bool Add(const Node& node, const Trace& trace, Chain::Buffer in, const Chain::Buffer& out) {
    const Primitive& primitive = node.primitive;
    Chain::Step step{Chain::Step::Kind::kClamp};
    if (primitive.kind == Kind::kFlatten) return true;
    if (primitive.kind == Kind::kMaxPool) {
      if (std::ranges::count(primitive.pads, 0) != std::ssize(primitive.pads)) return false;
      step = {.kind = Chain::Step::Kind::kPool,
              .pooling = {Grid(in, out, primitive.strides),
                          Grid(in, {1, Side(primitive, 0), Side(primitive, 1)})}};
      step.pooling.tiles = primitive.strides == primitive.window &&
                           step.pooling.corners.size() * step.pooling.window.size() == in.size();
    } else if (primitive.kind == Kind::kConvolution) {
      in = Pad(in, primitive.pads);
      step = Multiply(node, trace, out,
                      Grid(in, {in.channels, Side(primitive, 0), Side(primitive, 1)}),
                      Grid(in, {1, out.height, out.width}, primitive.strides));
      if (primitive.strides == Shape{1, 1} &&
          (Side(primitive, 1) == 3 || Side(primitive, 1) == 5)) {
        step.spreading = {ToVector(trace[node.inputs[1]].toTensor().permute({1, 2, 0, 3})),
                          in.channels,
                          out.channels,
                          out.height,
                          out.width,
                          Side(primitive, 0),
                          Side(primitive, 1)};
      }
    } else if (primitive.kind == Kind::kDense) {
      if (trace[node.inputs[0]].toTensor().dim() != 2) return false;
      step = Multiply(node, trace, out, Grid(in, in), {0});
    } else if (primitive.kind == Kind::kRound) {
      step.clamping = {primitive.low, primitive.high, primitive.step};
    } else if (primitive.kind == Kind::kAveragePool) {
      if (std::ranges::count(primitive.pads, 0) != std::ssize(primitive.pads)) return false;
      step = Average(primitive, in, out);
    } else if (IsAffine(graph_, node) && in.size() == out.size()) {
      const Affine affine = ProbeAffine(node, trace);
      step = {.kind = Chain::Step::Kind::kScale,
              .scales = ToVector(affine.scales),
              .shifts = ToVector(affine.shifts)};
    } else if (primitive.kind != Kind::kRelu) {
      return false;
    }
    AddStep(std::move(step), out);
    return true;
  }

  void AddStep(Chain::Step step, const Chain::Buffer& out) {
    chain_.steps.push_back(std::move(step));
    AddBuffer(out);
  }

 private:
  static int Side(const Primitive& primitive, int axis) {
    return static_cast<int>(primitive.window[axis]);
  }

  // The offsets in `buffer` of a block of the size `block`, whose cells lie `strides` apart.
  Offsets Grid(const Chain::Buffer& buffer, const Chain::Buffer& block,
               const std::vector<int64_t>& strides = {1, 1}) const {
    Offsets offsets;
    for (int channel = 0; channel < block.channels; ++channel) {
      for (int y = 0; y < block.height; ++y) {
        for (int x = 0; x < block.width; ++x) {
          const int64_t row = (channel * buffer.height) + (y * strides[0]);
          offsets.push_back(((row * buffer.width) + (x * strides[1])) * chain_.kernels.lanes);
        }
      }
    }
    return offsets;
  }

  Chain::Buffer Pad(const Chain::Buffer& in, const std::vector<int64_t>& pads) {
    if (std::ranges::count(pads, 0) == std::ssize(pads)) return in;
    const Chain::Buffer padded{in.channels, static_cast<int>(in.height + pads[0] + pads[2]),
                               static_cast<int>(in.width + pads[1] + pads[3])};
    Offsets places = Grid(padded, {in.channels, in.height});
    for (int32_t& place : places)
      place += ((pads[0] * padded.width) + pads[1]) * chain_.kernels.lanes;
    AddStep(
        {Chain::Step::Kind::kPad, std::move(places), size_t{1} * in.width * chain_.kernels.lanes},
        padded);
    return padded;
  }

  // A product with one row, in which the channels count among the positions.
  Chain::Step Average(const Primitive& primitive, const Chain::Buffer& in,
                      const Chain::Buffer& out) const {
    const bool whole = primitive.window.empty();
    const Offsets window = Grid(
        in, {1, whole ? in.height : Side(primitive, 0), whole ? in.width : Side(primitive, 1)});
    const Offsets corners = whole ? Grid(in, out) : Grid(in, out, primitive.strides);
    const std::vector<float> weights(window.size(), 1.0F / window.size());
    return {.kind = Chain::Step::Kind::kMultiply,
            .forward = {weights, {0}, {0}, window, corners, Grid(out, out)},
            .backward = {weights, {}, window, {0}, Grid(out, out), corners}};
  }

  Chain::Step Multiply(const Node& node, const Trace& trace, const Chain::Buffer& out,
                       const Offsets& terms, const Offsets& in_positions) const {
    at::Tensor weights = trace[node.inputs[1]].toTensor().flatten(1);
    if (!node.primitive.weight_by_unit) weights = weights.t();
    const at::Tensor bias = BiasOf(node, trace, out.channels);
    const Offsets rows = Grid(out, {out.channels});
    const Offsets positions = Grid(out, {1, out.height, out.width});
    return {
        .kind = Chain::Step::Kind::kMultiply,
        .forward = {ToVector(weights.t()), ToVector(bias), rows, terms, in_positions, positions},
        .backward = {ToVector(weights), {}, terms, rows, positions, in_positions}};
  }

  const Graph& graph_;
  Chain& chain_;
};

}  // namespace

std::optional<Chain> PlanChain(const GraphEngine& engine, const Preprocessor& preprocessor,
                               std::span<const float> probe) {
  const Graph& graph = engine.graph();
  if (!preprocessor.steps().resize.empty() || preprocessor.port().type != "float32" ||
      engine.scores_kind() == OutputKind::kProbabilities || std::ssize(probe) > kMostValues) {
    return std::nullopt;
  }
  const Trace trace = engine.TraceOne(probe);
  Chain chain{BestLaneKernels(), FindFeeds(preprocessor, std::ssize(probe))};
  Planner planner(graph, chain);
  std::optional<Chain::Buffer> in = BufferOf(trace[graph.input]);
  if (!in || chain.feeding.sources.empty()) return std::nullopt;
  planner.AddBuffer(*in);
  std::map<ValueId, size_t> buffers{{graph.input, 0}};
  ValueId last = graph.input;
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty() || node.inputs[0] != last || node.outputs[0] == kNoValue)
      return std::nullopt;
    const std::optional<Chain::Buffer> out = BufferOf(trace[node.outputs[0]]);
    if (!out || (chain.floats / chain.kernels.lanes) + out->size() > kMostValues)
      return std::nullopt;
    if (node.role == Role::kSoftmax && last == engine.scores()) {
      planner.AddStep({Chain::Step::Kind::kSoftmax}, *out);
    } else if (node.op != "Identity" && !planner.Add(node, trace, *in, *out)) {
      return std::nullopt;
    }
    last = node.outputs[0];
    buffers[last] = chain.steps.size();
    in = out;
  }
  chain.scores = buffers.at(engine.scores());
  if (chain.buffers[chain.scores].size() < 2 && engine.outputs() != OutputKind::kRaw)
    return std::nullopt;
  for (const TappedLayer& tapped : engine.layers()) {
    const Chain::Taps taps{tapped.layer, buffers.at(tapped.before.value),
                           buffers.at(tapped.after.value)};
    if (chain.buffers[taps.after].channels != taps.layer.size && !tapped.after.flat)
      return std::nullopt;
    chain.layers.push_back(taps);
  }
  return chain;
}

}  // namespace dxp::inline engines
