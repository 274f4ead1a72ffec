#include "harnesses/models/graph/layers.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace dxp::inline graph {
namespace {

bool Joins(Role role, bool ended) {
  if (ended) return role == Role::kIdentity;
  return role == Role::kNormalization || role == Role::kActivation || role == Role::kArithmetic ||
         role == Role::kIdentity || role == Role::kReshape;
}

std::optional<Layer::Kind> KindOf(const Graph& graph, const Node& node, const Node* softmax) {
  const auto varies = [&](ValueId id) { return !graph.IsConstant(id); };
  if (node.role == Role::kConvolution) return Layer::Kind::kConvolution;
  if (node.role == Role::kPool) return Layer::Kind::kPool;
  if (&node == softmax) return Layer::Kind::kSoftmax;
  // A product of two computed tensors, as in attention, has no weights and so no neurons.
  if (node.role == Role::kDense &&
      !std::ranges::all_of(node.inputs | std::views::take(2), varies)) {
    return Layer::Kind::kDense;
  }
  return std::nullopt;
}

// Nothing for a mean that was taken for a pooling but keeps no channels.
std::optional<int64_t> ChannelAxis(Layer::Kind kind, const c10::IValue& input,
                                   const at::Tensor& output) {
  const int64_t last = output.dim() - 1;
  if (kind == Layer::Kind::kPool && IsTensor(input) && input.toTensor().dim() > 2) {
    const at::Tensor& map = input.toTensor();
    if (last > 0 && output.size(1) == map.size(1)) return 1;
    const bool channels_last = map.dim() == 4 && output.size(last) == map.size(3);
    return channels_last ? std::optional(last) : std::nullopt;
  }
  if (kind == Layer::Kind::kDense) return last;
  if (kind == Layer::Kind::kSoftmax && output.size(last) > 1) return last;
  return std::min<int64_t>(1, last);
}

bool Matches(const std::string& name, const std::vector<std::string>& patterns) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

}  // namespace

LayerWalk::LayerWalk(const Graph& graph, const Trace& trace) : graph_(graph), trace_(trace) {
  uses_.resize(trace.size());
  carries_data_.resize(trace.size());
  carries_data_[graph.input] = true;
  for (const Node& node : graph.nodes) {
    MarkData(node);
    if (AsksOnlyForShape(node)) continue;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++uses_[id];
    }
  }
  ++uses_[graph.output];
}

void LayerWalk::Extend(size_t start, TappedLayer& found) const {
  std::map<ValueId, int> open{{found.after.value, uses_[found.after.value]}};
  bool activated = false;
  bool spelt_out = false;
  bool ended = false;
  Tap last = found.after;
  for (const Node& node : graph_.nodes | std::views::drop(start + 1)) {
    const auto is_open = [&](ValueId id) { return open.contains(id); };
    if (AsksOnlyForShape(node) || std::ranges::none_of(node.inputs, is_open)) continue;
    const auto is_ours = [&](ValueId id) { return is_open(id) || !CarriesData(id); };
    const bool joins = Joins(node.role, ended) || (spelt_out && Halves(node));
    if (!joins || !std::ranges::all_of(node.inputs, is_ours)) break;
    for (const ValueId id : node.inputs) {
      if (is_open(id) && --open[id] == 0) open.erase(id);
    }
    const ValueId output = node.outputs[0];
    open[output] = uses_[output];
    activated |= node.role == Role::kActivation;
    spelt_out |= open.size() > 1;
    if (open.size() > 1) continue;
    const std::optional<Tap> tap = Follow(last, output, found.layer.size);
    if (!tap) break;
    last = *tap;
    if (node.role == Role::kReshape) continue;
    found.after = last;
    // Quantisation clamps, and often stands in for a ReLU, so `before` stays ahead of it.
    if (!activated && node.role != Role::kIdentity) found.before = last;
    ended = activated;
  }
}

bool LayerWalk::AsksOnlyForShape(const Node& node) const {
  return node.role == Role::kOther && std::ranges::none_of(node.outputs, [&](ValueId id) {
           return id != kNoValue && IsTensor(trace_[id]) &&
                  trace_[id].toTensor().scalar_type() != at::kLong;
         });
}

// Computed shapes and quantisation scales, and whatever is made of them alone, do not bring in
// another layer's values.
void LayerWalk::MarkData(const Node& node) {
  if (std::ranges::none_of(node.inputs, [&](ValueId id) { return CarriesData(id); })) return;
  for (const ValueId id : node.outputs) {
    if (id == kNoValue) continue;
    const c10::IValue& value = trace_[id];
    carries_data_[id] = IsTensor(value)
                            ? value.toTensor().is_floating_point() && value.toTensor().dim() > 0
                            : value.isList() || value.isTuple();
  }
}

// A spelt-out GELU has narrowed to one value before its last step.
bool LayerWalk::Halves(const Node& node) const {
  return node.op == "Mul" && std::ranges::any_of(node.inputs, [&](ValueId id) {
           return graph_.IsConstant(id) && trace_[id].toTensor().numel() == 1 &&
                  trace_[id].toTensor().item<double>() == 0.5;
         });
}

// Finds the channels again in a later value.
std::optional<Tap> LayerWalk::Follow(const Tap& from, ValueId to, int64_t channels) const {
  if (!IsTensor(trace_[to])) return std::nullopt;
  const at::Tensor& old = trace_[from.value].toTensor();
  const at::Tensor& now = trace_[to].toTensor();
  if (now.numel() != old.numel() || !now.is_floating_point()) return std::nullopt;
  if (now.sizes() == old.sizes()) return Tap{to, from.channel_axis};
  for (int64_t axis = now.dim() - 1; axis >= 0; --axis) {
    if (now.size(axis) == channels) return Tap{to, axis};
  }
  return std::nullopt;
}

at::Tensor Tap::View(const Trace& trace, int64_t batch) const {
  at::Tensor values = trace[value].toTensor();
  const int64_t channels = values.size(channel_axis);
  const Shape shape = flat ? Shape{batch, -1, 1} : Shape{batch, channels, -1};
  if (batch == 1) return values.movedim(channel_axis, 0).reshape(shape);
  values = values.movedim({batch_axis, channel_axis}, {0, 1});
  if (values.size(0) != batch) {
    values = batch_is_inner ? values.unflatten(0, {-1, batch}).transpose(0, 1)
                            : values.unflatten(0, {batch, -1});
    values = values.transpose(1, 2);
  }
  return values.reshape(shape);
}

std::vector<size_t> CanonicalOrder(const Graph& graph) {
  std::map<ValueId, size_t> makers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const ValueId id : graph.nodes[i].outputs) {
      if (id != kNoValue) makers[id] = i;
    }
  }
  std::vector<size_t> order;
  std::vector<bool> seen(graph.nodes.size());
  std::vector<std::pair<size_t, size_t>> path;  // A node, and how many of its inputs are done.
  const auto enter = [&](ValueId id) {
    const auto maker = makers.find(id);
    if (maker == makers.end() || seen[maker->second]) return;
    seen[maker->second] = true;
    path.emplace_back(maker->second, 0);
  };
  for (enter(graph.output); !path.empty();) {
    auto& [index, done] = path.back();
    if (done < graph.nodes[index].inputs.size()) {
      enter(graph.nodes[index].inputs[done++]);
    } else {
      order.push_back(index);
      path.pop_back();
    }
  }
  return order;
}

const Node* FinalSoftmax(const Graph& graph) {
  ValueId value = graph.output;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (node.outputs.empty() || node.outputs[0] != value) continue;
    if (node.role == Role::kSoftmax) return &node;
    if (node.role != Role::kIdentity && node.role != Role::kReshape) break;
    value = node.inputs[0];
  }
  return nullptr;
}

std::vector<TappedLayer> FindLayers(const Graph& graph, const Trace& trace,
                                    const std::vector<std::string>& patterns) {
  const Node* softmax = FinalSoftmax(graph);
  const LayerWalk walk(graph, trace);
  std::vector<TappedLayer> layers;
  std::map<std::string, int> times_named;
  int neurons = 0;
  for (const size_t i : CanonicalOrder(graph)) {
    const Node& node = graph.nodes[i];
    const std::optional<Layer::Kind> kind = KindOf(graph, node, softmax);
    if (!kind || node.outputs[0] == kNoValue || !IsTensor(trace[node.outputs[0]])) continue;
    const at::Tensor& output = trace[node.outputs[0]].toTensor();
    if (output.dim() == 0 || output.numel() == 0 || !output.is_floating_point()) continue;
    const std::optional<int64_t> axis = ChannelAxis(*kind, trace[node.inputs[0]], output);
    if (!axis) continue;

    const int repeats = times_named[node.name]++;  // A module may be called more than once.
    const std::string name =
        repeats == 0 ? node.name : fmt::format("{}#{}", node.name, repeats + 1);
    if (!Matches(name, patterns)) continue;
    const Tap tap{node.outputs[0], *axis};
    const int size = static_cast<int>(output.size(tap.channel_axis));
    TappedLayer found{
        {name, *kind, neurons, size, static_cast<int>(output.numel() / size)}, tap, tap, i};
    if (*kind == Layer::Kind::kConvolution || *kind == Layer::Kind::kDense) walk.Extend(i, found);
    neurons += size;
    layers.push_back(std::move(found));
  }
  return layers;
}

void SpreadPositions(std::vector<TappedLayer>& layers) {
  int neurons = 0;
  for (auto& [layer, before, after, node] : layers) {
    layer.first = neurons;
    layer.size *= std::exchange(layer.positions, 1);
    before.flat = after.flat = true;
    neurons += layer.size;
  }
}

double CountMultiplyAdds(const Graph& graph, const Trace& trace) {
  double total = 0;
  for (const Node& node : graph.nodes) {
    if (node.outputs[0] == kNoValue || !IsTensor(trace[node.outputs[0]])) continue;
    const at::Tensor& output = trace[node.outputs[0]].toTensor();
    // Any node moves its output through memory, which costs about as much as this many.
    constexpr double kPerValue = 8;
    double each = kPerValue;
    const bool convolution = node.role == Role::kConvolution;
    if ((convolution || node.role == Role::kDense) && output.dim() > 1 && output.numel() > 0) {
      int64_t weights = 0;
      for (const ValueId id : node.inputs) {
        if (id != kNoValue && graph.IsConstant(id) && IsTensor(trace[id])) {
          weights = std::max(weights, trace[id].toTensor().numel());
        }
      }
      each += static_cast<double>(weights) / static_cast<double>(output.size(convolution ? 1 : -1));
    }
    total += each * static_cast<double>(output.numel());
  }
  return total;
}

}  // namespace dxp::inline graph
