#include "harnesses/models/verdict/explain.h"

#include <ATen/ATen.h>

#include "harnesses/models/verdict/difference.h"

namespace dxp::verdict {
namespace {

using at::Tensor;

bool IsFinite(const Bounded& one) {
  return !IsTensor(one.value) || !one.tensor().is_floating_point() || AllFinite(one.tensor());
}

// The first node that makes, of finite values, one that is too large for float16.
std::optional<Fault> FindOverflow(const Sites& sites, const Site& site, Pass& pass) {
  for (const size_t index : site.twin_nodes) {
    const Node& node = pass.subject.graph.nodes[index];
    if (node.precision != at::kHalf || IsFinite(pass.Get(node.outputs[0]))) continue;
    std::vector<Bounded> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      inputs.push_back(id == kNoValue ? Bounded() : pass.Get(id));
    if (!std::ranges::all_of(inputs, IsFinite)) continue;
    const Tensor exact = Pass(pass.subject, Arithmetic::kLinear).Apply(node, inputs)[0].tensor();
    if (!AllFinite(exact)) continue;
    return sites.FaultAt(
        node,
        fmt::format("Its {} `{}` reaches {:.4g}, and float16 ends at 65,504. A processor that "
                    "computes in float32 hides "
                    "that, but a GPU gives Inf. Keep the node in float32, or scale its input down.",
                    node.op, node.file_name(), exact.abs().max().item<double>()));
  }
  return std::nullopt;
}

// The one neuron of the layer before the site to which all wrong values belong.
std::optional<int> SoleNeuron(const Site& site, const Tensor& excess) {
  const Tensor wrong = site.WrongNeurons(excess);
  if (site.sources.size() > 1 || !wrong.defined() || wrong.numel() == 1) return std::nullopt;
  const Tensor neurons = wrong.nonzero();
  return neurons.numel() == 1 ? std::optional(neurons.item<int>()) : std::nullopt;
}

Fault Locate(const Sites& sites, const Site& site, Walk& walk, const Comparison& both,
             bool ordinary) {
  const Subject& twin = sites.subjects.twin;
  Pass of_layer(twin, Arithmetic::kUnrounded);
  if (site.layer != nullptr)
    of_layer.Set(site.layer->start.twin, {walk.actual.Floats(site.layer->start.twin)});
  if (auto overflow = FindOverflow(sites, site, site.layer != nullptr ? of_layer : walk.twin))
    return *overflow;
  if (!AllFinite(both.actual)) {
    walk.actual.Get(site.link.twin);
    if (const Node* node = TraceNonFinite(twin.graph, walk.actual.trace(), site.link.twin))
      return sites.FaultAt(*node, fmt::format("Its {} `{}` is the first node to give NaN or Inf.",
                                              node->op, node->file_name()));
  }
  if (site.layer != nullptr)
    return sites.FaultAt(*site.layer->in_twin, "It errs by more than its rounded weights explain.");

  Difference found;
  try {
    found = FindDifference({walk.reference, site.reference_nodes, site.link.reference},
                           {walk.twin, site.twin_nodes, site.link.twin});
  } catch (const c10::Error&) {
    found = {};  // The fault stands, and its layer is still known.
  }
  Fault fault{
      site.sources.empty() ? "input" : site.sources.back()->in_twin->name, {}, "", found.words};
  if (found.in_twin != nullptr) fault = sites.FaultAt(*found.in_twin, found.words);
  if (found.in_reference != nullptr) fault.node = found.in_reference->file_name();
  if (found.words.empty()) {
    fault.words = site.sources.empty()
                      ? "The models get different inputs. Compare their preprocessing."
                      : "The nodes that follow it do not compute what the reference's do.";
    if (!site.sources.empty()) fault.node = site.sources.back()->in_reference->file_name();
  }
  fault.neuron = found.neuron;
  fault.deliberate = found.deliberate || (found.resized && ordinary);
  return fault;
}

}  // namespace

Fault ExplainSite(const Sites& sites, const Site& site, Walk& walk, bool ordinary) {
  const Comparison both = walk.Compare(site);
  const Tensor excess = both.Excess();
  Fault fault = Locate(sites, site, walk, both, ordinary);
  const ProbedLayer* layer = site.layer != nullptr  ? site.layer
                             : site.sources.empty() ? nullptr
                                                    : site.sources.back();
  if (layer != nullptr && layer->in_twin->name == fault.layer)
    fault.neuron = SoleNeuron(site, excess);
  const Tensor errors = (both.actual - both.expected).abs().nan_to_num(INFINITY);
  const auto place = at::where(excess > 1, errors, 0).argmax().item<int64_t>();
  const auto actual = both.actual.flatten()[place].item<double>();
  if (std::isfinite(actual)) {
    fault.words +=
        fmt::format(" From the same input it gives {:.4g} where the reference gives {:.4g}.",
                    actual, both.expected.flatten()[place].item<double>());
  }
  return fault;
}

}  // namespace dxp::verdict
