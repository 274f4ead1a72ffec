#include "harnesses/models/verdict/sites.h"

#include <ATen/ATen.h>

#include "harnesses/models/api/input_fit.h"

namespace dxp::verdict {
namespace {

using at::Tensor;

constexpr double kFloatNoise = 1e-4;  // As a share of a site's largest value.

// A quantised input was rounded, and perhaps saturated, before the graph got it.
Bounded AsGiven(const Subject& subject, const Tensor& input) {
  const Port& port = subject.model.info().port;
  if (!port.scale) return {input};
  const auto [low, high] = RangeOfType(port);
  const auto reach = [&](const Tensor& saturated) {
    return 0.5 + (saturated * (high - low) * 1e3);
  };
  return {input, reach(input.le(low)).to(at::kFloat), reach(input.ge(high)).to(at::kFloat)};
}

// Of the values that a site computes or reads in one graph, those that are not yet in `later`.
std::vector<ValueId> LastUses(const Subject& subject, const Site& site, ValueId Link::* side,
                              const std::vector<size_t>& nodes, std::set<ValueId>& later) {
  std::vector<ValueId> last;
  const auto use = [&](ValueId id) {
    if (id != subject.graph.input && !subject.graph.IsConstant(id) && later.insert(id).second)
      last.push_back(id);
  };
  use(site.link.*side);
  for (const ProbedLayer* source : site.sources) use(source->end.*side);
  for (const size_t index : nodes) std::ranges::for_each(subject.graph.nodes[index].inputs, use);
  return last;
}

}  // namespace

Sites::Sites(const Subjects& subjects, const std::vector<ProbedLayer>& layers,
             const std::vector<Link>& outputs)
    : subjects(subjects), layers(layers) {
  const auto& [reference, twin] = subjects;
  std::set<std::pair<ValueId, ValueId>> linked;
  const auto add_between = [&](const Link& link) {
    if (!linked.emplace(link.reference, link.twin).second) return;
    Site site{link};
    std::set<const ProbedLayer*> sources;
    const auto nodes = [&](const Subject& subject, ValueId Link::* side) {
      const auto is_end = [&](ValueId id) {
        const auto source =
            std::ranges::find(layers, id, [&](const auto& one) { return one.end.*side; });
        if (source != layers.end()) sources.insert(&*source);
        return source != layers.end();
      };
      return subject.NodesFor(link.*side, is_end);
    };
    site.reference_nodes = nodes(reference, &Link::reference);
    site.twin_nodes = nodes(twin, &Link::twin);
    site.sources.assign(sources.begin(), sources.end());
    site.reads_input =
        link.twin == twin.graph.input || std::ranges::any_of(site.twin_nodes, [&](size_t i) {
          return std::ranges::count(twin.graph.nodes[i].inputs, twin.graph.input) > 0;
        });
    all.push_back(std::move(site));
  };
  for (const ProbedLayer& layer : layers) {
    add_between(layer.start);
    all.push_back({.link = layer.end,
                   .layer = &layer,
                   .twin_nodes = twin.NodesFor(
                       layer.end.twin, [&](ValueId id) { return id == layer.start.twin; })});
  }
  for (const Link& link : outputs) add_between(link);
  std::set<ValueId> later_in_reference;
  std::set<ValueId> later_in_twin;
  for (Site& site : std::views::reverse(all)) {
    site.last_in_reference =
        LastUses(reference, site, &Link::reference, site.reference_nodes, later_in_reference);
    site.last_in_twin = LastUses(twin, site, &Link::twin, site.twin_nodes, later_in_twin);
  }

  for (Site& site : all) {
    Tensor usual = reference.Sample(site.link.reference).to(at::kFloat);
    if (!AllFinite(usual)) usual = usual.nan_to_num(0, 0, 0);
    site.size = Largest(site.link.selects ? usual : site.link.ToTwin(subjects, {usual}).tensor());
    for (const size_t index : site.twin_nodes) {
      const Node* node = &twin.graph.nodes[index];
      if (!node->grid) continue;
      site.quantizers.push_back(std::ranges::find(quantizers, node) - quantizers.begin());
      if (site.quantizers.back() == quantizers.size()) quantizers.push_back(node);
    }
  }
}

const ProbedLayer* Sites::LayerBefore(const Node& node) const {
  const ProbedLayer* latest = nullptr;
  subjects.twin.NodesFor(node.outputs[0], [&](ValueId id) {
    const auto layer = std::ranges::find(layers, subjects.twin.MakerOf(id), &LayerPair::in_twin);
    if (layer != layers.end() && (latest == nullptr || &*layer > latest)) latest = &*layer;
    return layer != layers.end();
  });
  return latest;
}

Fault Sites::FaultAt(const Node& node, std::string words) const {
  const ProbedLayer* layer = LayerBefore(node);
  Fault fault{
      layer != nullptr ? layer->in_twin->name : "input", {}, node.file_name(), std::move(words)};
  if (layer != nullptr && (node.role == Role::kIdentity || &node == layer->in_twin)) {
    fault.node = layer->in_reference->file_name();
  } else if (node.role == Role::kPool || node.role == Role::kDense ||
             node.role == Role::kConvolution || IsRecurrent(node)) {
    fault.layer = node.name;
  }
  return fault;
}

Tensor Site::WrongNeurons(const Tensor& excess) const {
  if (layer == nullptr && sources.empty()) return {};
  const Link& end = layer != nullptr ? link : sources.back()->end;
  if (excess.numel() % end.channels != 0) return {};
  const Tensor wrong = excess.flatten() > 1;
  return end.positions > 1 ? wrong.view({end.channels, -1}).any(1)
                           : wrong.view({-1, end.channels}).any(0);
}

Walk::Walk(const Sites& sites, const Tensor& rows) : Walk(sites, rows, {}) {}

Walk::Walk(const Sites& sites, const Tensor& rows, Change change)
    : actual(sites.subjects.twin, Arithmetic::kAsWritten, rows.size(0)),
      twin(sites.subjects.twin, Arithmetic::kBounded, rows.size(0)),
      reference(sites.subjects.reference, Arithmetic::kBounded, rows.size(0)),
      unsaturated(sites.subjects.twin, Arithmetic::kFree, rows.size(0)),
      subjects_(sites.subjects),
      rows_(rows.size(0)),
      clamped_(sites.subjects.twin, Arithmetic::kUnrounded, rows.size(0)),
      rectified_(sites.subjects.twin, Arithmetic::kRectified, rows.size(0)),
      change_(std::move(change)) {
  const auto admit = [&](const Pass& pass, const Tensor& given) {
    return pass.subject.model.graph()->Admit(given);
  };
  const Tensor input = admit(actual, rows);
  actual.Set(actual.subject.graph.input, {input});
  const bool changes = change_ && actual.subject.model.takes_any_values() &&
                       !actual.subject.model.info().port.whole() &&
                       !reference.subject.model.info().port.whole();
  const Tensor given = changes ? change_(rows, nullptr) : rows;
  twin.Set(twin.subject.graph.input, AsGiven(twin.subject, changes ? admit(twin, given) : input));
  for (Pass* pass : {&clamped_, &rectified_, &unsaturated})
    pass->Set(twin.subject.graph.input, twin.Get(twin.subject.graph.input));
  reference.Set(reference.subject.graph.input, AsGiven(reference.subject, admit(reference, given)));
}

void Walk::OverAll(const Sites& sites, const std::function<void(size_t)>& visit) {
  std::vector<ValueId> in_twin;
  std::vector<ValueId> in_reference;
  for (const Site& site : sites.all) {
    in_twin.push_back(site.link.twin);
    in_reference.push_back(site.link.reference);
  }
  reference.FreeAllBut(in_reference);
  for (Pass* pass : {&twin, &clamped_, &rectified_, &unsaturated}) pass->FreeAllBut(in_twin);
  for (const Node* node : sites.quantizers) in_twin.push_back(node->inputs[0]);
  actual.FreeAllBut(in_twin);
  for (size_t place = 0; place < sites.all.size(); ++place) {
    const Site& site = sites.all[place];
    visit(place);
    if (!change_) actual.Get(site.link.twin);
    reference.Free(site.last_in_reference);
    for (Pass* pass : {&actual, &twin, &clamped_, &rectified_, &unsaturated})
      pass->Free(site.last_in_twin);
  }
}

// Float32 sums lose digits by the size of their largest terms, and not by that of their result.
Tensor Walk::Noise(const Site& site, const Tensor& expected) const {
  const Tensor largest = ByRow(expected.detach()).nan_to_num(0, 0, 0).abs_().amax(1, true);
  const Tensor noise = kFloatNoise * largest.clamp_min((site.size / 10) + 1e-25);
  if (rows_ == 1) return noise.squeeze();
  Shape shape(expected.dim(), 1);
  shape[0] = expected.size(0);
  return noise.repeat_interleave(expected.size(0) / rows_).view(shape);
}

void Walk::GiveSources(const Site& site) {
  for (const ProbedLayer* source : site.sources) {
    if (!given_.insert(source).second) continue;
    const Link& end = source->end;
    const Tensor values = change_ ? change_(subjects_.twin.Sample(end.twin).to(at::kFloat), source)
                                  : actual.Floats(end.twin);
    for (Pass* pass : {&twin, &clamped_, &rectified_, &unsaturated}) pass->Set(end.twin, {values});
    reference.Set(end.reference, {end.ToReference(subjects_, values)});
  }
}

// No bound holds across a choice, where the least change adds or drops a row. So the twin must
// choose exactly as the reference does, either with its saturation or without.
Comparison Walk::CompareChoices(const Site& site) {
  const Tensor wanted = reference.Get(site.link.reference).tensor().flatten().to(at::kFloat);
  std::optional<Comparison> both;
  for (const Arithmetic arithmetic : {Arithmetic::kLinear, Arithmetic::kUnrounded}) {
    Pass pass(subjects_.twin, arithmetic, rows_);
    pass.Set(pass.subject.graph.input, {twin.Get(pass.subject.graph.input).value});
    for (const ProbedLayer* source : site.sources)
      pass.Set(source->end.twin, twin.Get(source->end.twin));
    const Tensor own = pass.Get(site.link.twin).tensor().flatten().to(at::kFloat);
    const int64_t length = std::max({own.numel(), wanted.numel(), int64_t{1}});
    const auto filled = [&](const Tensor& values) {
      return Bounded{at::constant_pad_nd(values, {0, length - values.numel()}, -1)};
    };
    both.emplace(filled(own), filled(wanted),
                 at::scalar_tensor(kFloatNoise * std::max(Largest(wanted), 1.0F)));
    if (Largest(both->Excess()) <= 1) break;
  }
  return *both;
}

std::optional<Comparison> Walk::Agreement(const Site& site) {
  if (site.link.selects) return std::nullopt;
  GiveSources(site);
  const Tensor& own = clamped_.Get(site.link.twin).tensor();
  const Tensor wanted =
      site.link.ToTwin(subjects_, {reference.Get(site.link.reference).value}).tensor();
  const double noise = kFloatNoise * site.size / 10;
  const bool agrees =
      LargestGap(own, wanted) <= noise ||
      (!site.quantizers.empty() && LargestGap(rectified_.Floats(site.link.twin), wanted) <= noise);
  if (!agrees || (!change_ && twin.subject.graph.precision != at::kFloat &&
                  !AllFinite(actual.Floats(site.link.twin))))
    return std::nullopt;
  return Comparison({own}, {wanted}, at::scalar_tensor(noise + 1e-30));
}

Comparison Walk::Compare(const Site& site) {
  if (const ProbedLayer* layer = site.layer) {
    const Tensor operand = actual.Floats(layer->start.twin);
    const Bounded wanted = layer->RunReference(subjects_, operand, Arithmetic::kBounded);
    return {layer->RunTwin(subjects_, operand, Arithmetic::kBounded), wanted,
            Noise(site, wanted.tensor())};
  }
  GiveSources(site);
  if (site.link.selects) return CompareChoices(site);
  const Bounded wanted = site.link.ToTwin(subjects_, reference.Get(site.link.reference));
  Comparison both(twin.Get(site.link.twin), wanted, Noise(site, wanted.tensor()));
  // What underflows in half precision can give NaN only as the model is written.
  if (twin.subject.graph.precision != at::kFloat && !change_) {
    const Tensor written = actual.Floats(site.link.twin);
    if (!AllFinite(written)) both.actual = at::where(written.isfinite(), both.actual, written);
  }
  return both;
}

Tensor Walk::Feed(const Site& site) {
  if (site.layer != nullptr) return ByRow(actual.Floats(site.link.twin));
  if (site.limits.defined()) {
    const Link& end = site.sources.back()->end;
    return ByRow(end.ByChannel(actual.Floats(end.twin)) / site.limits);
  }
  return ByRow(actual.Floats(site.sources.empty() ? actual.subject.graph.input
                                                  : site.sources.back()->end.twin));
}

}  // namespace dxp::verdict
