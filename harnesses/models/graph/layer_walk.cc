#include "harnesses/models/graph/layer_walk.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace dxp {
namespace {

bool Joins(Role role, bool ended) {
  if (ended) return role == Role::kIdentity;
  return role == Role::kNormalization || role == Role::kActivation || role == Role::kArithmetic ||
         role == Role::kIdentity || role == Role::kReshape;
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

}  // namespace dxp
