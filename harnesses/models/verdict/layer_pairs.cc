#include "harnesses/models/verdict/layer_pairs.h"

#include <ATen/ATen.h>

#include "harnesses/models/verdict/weights.h"

namespace dxp::verdict {
namespace {

using at::Tensor;

// `values` are either flat rows, or shaped like `from`, which holds the same as `to`. They may be
// for several inputs, or for one of another size.
Tensor InShapeOf(const Tensor& to, const Tensor& from, const Tensor& values, bool varies = false) {
  Shape shape = to.sizes().vec();
  if (shape.empty()) return values.reshape(shape);
  const bool flat = values.dim() == 2 && values.size(1) == from.numel();
  int64_t open = 0;
  // A converter may join the positions of a text with the batch, to make a product of matrices.
  const bool joined = varies && from.dim() > 0 && from.size(0) > 1;
  for (int64_t axis = joined ? 0 : 1; !flat && values.dim() == from.dim() && axis < from.dim();
       ++axis) {
    if (values.size(axis) == from.size(axis)) continue;
    if (to.sizes() == from.sizes()) return values;
    const auto same = std::find(shape.begin() + 1, shape.end(), from.size(axis));
    if (same != shape.end()) open = same - shape.begin();
  }
  shape[open] = -1;
  return values.reshape(shape);
}

// The one input of a node that is no parameter, or kNoValue.
ValueId DataOf(const Subject& subject, const Node& node) {
  const auto is_data = [&](ValueId id) { return !subject.IsParameter(id); };
  if (std::ranges::count_if(node.inputs, is_data) != 1) return kNoValue;
  const ValueId data = *std::ranges::find_if(node.inputs, is_data);
  return subject.IsReal(data) ? data : kNoValue;
}

bool IsAffine(const Subject& subject, const Node& node) {
  const std::string stem = Stem(node);
  if (stem == "div") return subject.IsParameter(node.inputs.back());
  return stem == "add" || stem == "sub" || stem == "mul" ||
         stem.find("batchnorm") != std::string::npos;
}

// The values at which a layer may end, the last first.
std::vector<ValueId> EndsOf(const Subject& subject, const Node& layer) {
  std::vector<ValueId> ends{layer.outputs[0]};
  for (ValueId value = ends[0]; subject.ReadersOf(value).size() == 1;) {
    const Node& next = subject.graph.nodes[subject.ReadersOf(value)[0]];
    const bool affine = IsAffine(subject, next);
    const bool passes =
        next.role == Role::kReshape || (next.role == Role::kIdentity && !MayRectify(next));
    if ((!affine && !passes) || DataOf(subject, next) != value ||
        !subject.IsReal(next.outputs[0]) ||
        subject.Sample(next.outputs[0]).numel() != subject.Sample(value).numel())
      break;
    value = next.outputs[0];
    if (affine) ends.insert(ends.begin(), value);
  }
  return ends;
}

// The values at which a layer may start, the last first.
std::vector<ValueId> StartsOf(const Subject& subject, const Node& layer) {
  constexpr size_t kMost = 5;
  std::vector<ValueId> starts{DataOf(subject, layer)};
  while (starts.size() < kMost) {
    const Node* maker = subject.MakerOf(starts.back());
    const ValueId data = maker != nullptr ? DataOf(subject, *maker) : kNoValue;
    if (data == kNoValue) break;
    if (!OnlyMovesOrRounds(*maker) && !IsAffine(subject, *maker) &&
        Stem(*maker).find("pad") == std::string::npos)
      break;
    // Behind a dynamic quantiser, values have no fixed unit.
    if (maker->op == "DynamicQuantizeLinear") starts.clear();
    starts.push_back(data);
  }
  return starts;
}

// `like` is the layer's own input or output, which tells the number of channels.
Link MakeLink(const Subject& twin, const Node& layer, ValueId like, ValueId in_reference,
              ValueId in_twin) {
  const int64_t usual = layer.role == Role::kConvolution ? 1 : -1;
  const Tensor& values = twin.Sample(in_twin);
  const int64_t channels = twin.Sample(like).size(usual);
  Link link{in_reference, in_twin, 1, values.numel()};
  for (const int64_t axis : {usual, int64_t{-1}, int64_t{1}}) {
    if (axis >= values.dim() || values.dim() == 0 || values.size(axis) != channels) continue;
    link.channels = channels;
    link.positions = axis < 0 ? 1 : values.numel() / values.size(0) / channels;
    break;
  }
  return link;
}

std::vector<LayerPair> ChoicesFor(const Subjects& subjects, const Node& in_reference,
                                  const Node& in_twin) {
  const auto& [reference, twin] = subjects;
  const auto links = [&](const auto& list, ValueId like) {
    const std::vector<ValueId> first = list(reference, in_reference);
    const std::vector<ValueId> second = list(twin, in_twin);
    std::vector<Link> found;
    for (size_t sum = 0; sum < first.size() + second.size(); ++sum) {
      for (size_t i = 0; i < first.size() && i <= sum; ++i) {
        if (sum - i >= second.size()) continue;
        if (reference.Sample(first[i]).numel() == twin.Sample(second[sum - i]).numel())
          found.push_back(MakeLink(twin, in_twin, like, first[i], second[sum - i]));
      }
    }
    return found;
  };
  const std::vector<Link> starts = links(StartsOf, DataOf(twin, in_twin));
  const std::vector<Link> ends = links(EndsOf, in_twin.outputs[0]);
  std::vector<LayerPair> choices;
  for (const Link& end : ends) {
    if (!starts.empty()) choices.push_back({&in_reference, &in_twin, starts[0], end});
  }
  for (const Link& start : starts | std::views::drop(1)) {
    if (!ends.empty()) choices.push_back({&in_reference, &in_twin, start, ends[0]});
  }
  return choices;
}

std::vector<const Node*> WeightedNodes(const Subject& subject) {
  std::vector<const Node*> nodes;
  for (const size_t index : CanonicalOrder(subject.graph)) {
    const Node& node = subject.graph.nodes[index];
    if (WeightsOf(subject, node) != kNoValue) nodes.push_back(&node);
  }
  return nodes;
}

}  // namespace

Tensor Link::ToReference(const Subjects& subjects, const Tensor& values) const {
  return InShapeOf(subjects.reference.Sample(reference), subjects.twin.Sample(twin),
                   gain.defined() ? (ByChannel(values) / gain).reshape_as(values) : values,
                   subjects.twin.model.inputs_vary());
}

Bounded Link::ToTwin(const Subjects& subjects, const Bounded& values) const {
  const auto carry = [&](const Tensor& one) {
    if (!one.defined()) return one;
    return InShapeOf(subjects.twin.Sample(twin), subjects.reference.Sample(reference),
                     gain.defined() ? (ByChannel(one) * gain).reshape_as(one) : one,
                     subjects.twin.model.inputs_vary());
  };
  return {carry(values.tensor()), carry(values.below), carry(values.above)};
}

Bounded LayerPair::RunTwin(const Subjects& subjects, const Tensor& operand,
                           Arithmetic arithmetic) const {
  const Tensor& sample = subjects.twin.Sample(start.twin);
  Pass pass(subjects.twin, arithmetic, operand.numel() / sample.numel());
  pass.Set(start.twin, {InShapeOf(sample, sample, operand)});
  return pass.Get(end.twin);
}

Bounded LayerPair::RunReference(const Subjects& subjects, const Tensor& operand,
                                Arithmetic arithmetic) const {
  Pass pass(subjects.reference, arithmetic,
            operand.numel() / subjects.twin.Sample(start.twin).numel());
  pass.Set(start.reference, {start.ToReference(subjects, operand)});
  Bounded result = end.ToTwin(subjects, pass.Get(end.reference));
  if (correction.defined())
    result.value = (end.ByChannel(result.tensor()) + correction).reshape_as(result.tensor());
  return result;
}

ValueId WeightsOf(const Subject& subject, const Node& node) {
  if (node.role != Role::kConvolution && node.role != Role::kDense) return kNoValue;
  if (node.outputs.size() != 1 || node.inputs.size() < 2 || DataOf(subject, node) == kNoValue)
    return kNoValue;
  const ValueId weights = node.inputs[node.inputs[0] == DataOf(subject, node) ? 1 : 0];
  const bool is_matrix = weights != kNoValue && subject.graph.IsConstant(weights) &&
                         subject.IsReal(weights) && subject.Sample(weights).dim() > 1;
  const Tensor& output = subject.Sample(node.outputs[0]);
  return is_matrix && output.dim() > 0 && output.numel() > 0 ? weights : kNoValue;
}

Bounded WeightsByNeuron(const Subject& subject, const Node& node) {
  const Bounded weights = subject.Constant(WeightsOf(subject, node));
  const bool dense = node.role == Role::kDense;
  const int64_t neurons = subject.Sample(node.outputs[0]).size(dense ? -1 : 1);
  const auto says = [&](const std::string& name) {
    return node.attributes.contains(name) && node.attributes.at(name) != "0" &&
           node.attributes.at(name) != "False";
  };
  const std::string stem = Stem(node);
  const bool by_input = dense ? stem != "linear" && !says("transB")
                              : stem.find("transpose") != std::string::npos || says("transposed");
  const bool turns =
      weights.tensor().size(1) == neurons && (by_input || weights.tensor().size(0) != neurons);
  const auto turn = [&](const Tensor& one) {
    return one.defined() ? (turns ? one.transpose(0, 1) : one).flatten(1) : one;
  };
  const Tensor radius = turn(weights.above);
  return {turn(weights.tensor()), radius, radius};
}

Pairing PairLayers(const Subjects& subjects) {
  const auto& [reference, twin] = subjects;
  const std::vector<const Node*> first = WeightedNodes(reference);
  const std::vector<const Node*> second = WeightedNodes(twin);

  // Weights that are plainly alike pair first. The rest pair in their order.
  constexpr double kAlike = 0.5;
  std::vector<std::tuple<double, size_t, size_t>> candidates;
  for (size_t i = 0; i < first.size(); ++i) {
    const Tensor& weights = reference.Sample(WeightsOf(reference, *first[i]));
    for (size_t j = 0; j < second.size(); ++j) {
      const Tensor& other = twin.Sample(WeightsOf(twin, *second[j]));
      if (weights.numel() != other.numel()) continue;
      const double likeness = Likeness(weights, other);
      candidates.emplace_back(likeness > kAlike ? -likeness : 0, i, j);
    }
  }
  std::ranges::sort(candidates);
  std::set<size_t> taken;
  std::map<const Node*, std::vector<LayerPair>> by_twin;
  for (const auto& [rank, i, j] : candidates) {
    if (taken.contains(i) || by_twin.contains(second[j])) continue;
    std::vector<LayerPair> choices = ChoicesFor(subjects, *first[i], *second[j]);
    if (choices.empty()) continue;
    taken.insert(i);
    by_twin[second[j]] = std::move(choices);
  }
  Pairing pairing{.most_layers = std::max(first.size(), second.size())};
  for (auto& [node, choices] : by_twin) pairing.choices.push_back(std::move(choices));
  return pairing;
}

}  // namespace dxp::verdict
