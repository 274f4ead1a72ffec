#include "harnesses/models/compare/segments.h"

#include <ATen/ATen.h>

#include <map>
#include <ranges>
#include <set>

#include "harnesses/models/graph/layers.h"
#include "harnesses/models/graph/scores.h"

namespace dxp::inline compare {
namespace {

constexpr size_t kNobody = SIZE_MAX;

// Shapes, masks and quantisation scales join no branches.
bool IsData(const c10::IValue& value) {
  if (!IsTensor(value)) return value.isTensorList() || value.isTuple();
  const at::Tensor& tensor = value.toTensor();
  return tensor.is_floating_point() && tensor.dim() > 0 && tensor.numel() > 0;
}

bool IsShape(const c10::IValue& value) {
  return !IsData(value) && (!IsTensor(value) || value.toTensor().scalar_type() == at::kLong);
}

Segment::Kind KindOf(Layer::Kind kind) {
  if (kind == Layer::Kind::kPool) return Segment::Kind::kPool;
  return kind == Layer::Kind::kSoftmax ? Segment::Kind::kSoftmax : Segment::Kind::kWeighted;
}

class Cutter {
 public:
  Cutter(const GraphEngine& engine, const Trace& trace)
      : graph_(engine.graph()), trace_(trace), owners_(trace.size(), kNobody), uses_(trace.size()) {
    for (TappedLayer& layer : FindLayers(graph_, trace, {})) layers_[layer.node] = std::move(layer);
    const at::Tensor& input = trace[graph_.input].toTensor();
    const bool last = input.dim() != 4 || input.size(3) < input.size(1);
    const Tap tap{graph_.input, last ? input.dim() - 1 : 1};
    segments_.push_back({.name = "input", .before = tap, .exit = tap});
    owners_[graph_.input] = 0;
    ++uses_[engine.scores()];
  }

  std::vector<Segment> Cut() && {
    for (const size_t index : CanonicalOrder(graph_)) Assign(index);
    for (Segment& segment : segments_) FindExit(segment);
    return std::move(segments_);
  }

 private:
  void Assign(size_t index) {
    const Node& node = graph_.nodes[index];
    const auto is_shape = [&](ValueId id) { return id == kNoValue || IsShape(trace_[id]); };
    const bool reads_shape = node.op == "Shape" || node.op.find("size") != std::string::npos;
    if (reads_shape && std::ranges::all_of(node.outputs, is_shape)) return;
    std::set<size_t> sources;
    size_t owner = kNobody;
    for (const ValueId id : node.inputs) {
      if (id == kNoValue || owners_[id] == kNobody) continue;
      ++uses_[id];
      owner = owners_[id];
      if (IsData(trace_[id])) sources.insert(owner);
    }
    if (owner == kNobody) return;
    if (!sources.empty()) owner = *sources.rbegin();
    const ValueId output = node.outputs[0];
    const bool joins = sources.size() > 1 && output != kNoValue && IsData(trace_[output]) &&
                       IsTensor(trace_[output]);
    if (layers_.contains(index) || joins) {
      segments_.push_back(Begin(index, segments_[owner]));
      segments_.back().sources.assign(sources.begin(), sources.end());
      owner = segments_.size() - 1;
    }
    segments_[owner].nodes.push_back(index);
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) owners_[id] = owner;
    }
  }

  Segment Begin(size_t index, const Segment& source) const {
    const Node& node = graph_.nodes[index];
    const std::string& in_file = node.file_name();
    if (const auto found = layers_.find(index); found != layers_.end()) {
      const TappedLayer& layer = found->second;
      return {KindOf(layer.layer.kind), layer.layer.name, in_file, layer.before, layer.after};
    }
    const int64_t last = trace_[node.outputs[0]].toTensor().dim() - 1;
    const Tap tap{node.outputs[0], std::min(source.exit.channel_axis, last)};
    return {Segment::Kind::kJoint, node.name, in_file, tap, tap};
  }

  void FindExit(Segment& segment) const {
    const at::IntArrayRef sizes = trace_[segment.exit.value].toTensor().sizes();
    std::map<ValueId, int> open{{segment.exit.value, uses_[segment.exit.value]}};
    std::vector<size_t> passed;
    for (const size_t index : segment.nodes) {
      const Node& node = graph_.nodes[index];
      if (std::ranges::none_of(node.inputs, [&](ValueId id) { return open.contains(id); }))
        continue;
      for (const ValueId id : node.inputs) {
        if (open.contains(id) && --open[id] == 0) open.erase(id);
      }
      for (const ValueId id : node.outputs) {
        if (id != kNoValue && uses_[id] > 0) open[id] = uses_[id];
      }
      passed.push_back(index);
      if (open.size() != 1) continue;
      const c10::IValue& value = trace_[open.begin()->first];
      if (!IsTensor(value) || !IsData(value) || value.toTensor().sizes() != sizes) continue;
      segment.exit.value = open.begin()->first;
      segment.tail = passed;
    }
    segment.sizes = sizes.vec();
    const at::Tensor& exit = trace_[segment.exit.value].toTensor();
    segment.options = exit.options();
    segment.format = exit.suggest_memory_format();
  }

  const Graph& graph_;
  const Trace& trace_;
  std::map<size_t, TappedLayer> layers_;  // By their first node.
  std::vector<size_t> owners_;            // The segment of each value.
  std::vector<int> uses_;
  std::vector<Segment> segments_;
};

}  // namespace

at::Tensor Segment::View(const at::Tensor& value) const {
  return value.movedim(exit.channel_axis, 0)
      .reshape({value.size(exit.channel_axis), -1})
      .to(at::kCPU, at::kFloat);
}

at::Tensor Segment::Unview(const at::Tensor& view, const Shape& shape) const {
  Shape moved = shape;
  std::rotate(moved.begin(), moved.begin() + exit.channel_axis,
              moved.begin() + exit.channel_axis + 1);
  return view.reshape(moved).movedim(0, exit.channel_axis).to(options).contiguous(format);
}

std::vector<Segment> FindSegments(const GraphEngine& engine, const Trace& trace) {
  return Cutter(engine, trace).Cut();
}

LazyRun::LazyRun(const BoundModel& model, std::span<const float> input, Shapes shapes)
    : engine_(*model.graph()), values_(engine_.graph().constants), shapes_(std::move(shapes)) {
  const at::Tensor admitted = model.GraphInput(input);
  values_[engine_.graph().input] = admitted;
  device_ = admitted.device();
}

void LazyRun::SetExit(const Segment& segment, const at::Tensor& view) {
  const auto own = shapes_.find(segment.exit.value);
  values_[segment.exit.value] =
      segment.Unview(view, own == shapes_.end() ? segment.sizes : own->second);
}

at::Tensor LazyRun::Get(ValueId value) {
  const at::NoGradGuard no_gradients;
  const std::vector<Node>& nodes = engine_.graph().nodes;
  std::vector<bool> wanted(values_.size());
  wanted[value] = true;
  const auto missing = [&](ValueId id) { return id != kNoValue && wanted[id] && !values_[id]; };
  std::vector<size_t> needed;
  for (size_t index = nodes.size(); index-- > 0;) {
    if (std::ranges::none_of(nodes[index].outputs, missing)) continue;
    needed.push_back(index);
    for (const ValueId id : nodes[index].inputs) {
      if (id != kNoValue) wanted[id] = true;
    }
  }
  for (const size_t index : std::views::reverse(needed)) {
    const Node& node = nodes[index];
    Call call{.device = device_};
    for (const ValueId id : node.inputs)
      call.inputs.push_back(id == kNoValue ? c10::IValue() : *values_[id]);
    std::vector<c10::IValue> results =
        bypassed_.contains(index) ? call.inputs : RunNode(node, call);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      if (id != kNoValue && !values_[id]) values_[id] = std::move(results[i]);
    }
  }
  return values_[value]->toTensor();
}

Values LazyRun::Scores() {
  return ToMatrix(ToScores(Get(engine_.scores()).reshape({1, -1}), engine_.scores_kind()), 1).data;
}

}  // namespace dxp::inline compare
