#include "harnesses/models/compare/twins.h"

#include <ATen/ATen.h>

#include <ranges>

#include "harnesses/models/compare/alignment.h"

namespace dxp::inline compare {
namespace {

bool IsRounding(const Node& node) { return node.primitive.kind == Primitive::Kind::kRound; }

class GraphTrial : public Intervention {
 public:
  GraphTrial(const Side& reference, const Side& suspect, const std::vector<Link>& links,
             std::span<const float> input)
      : reference_(reference), suspect_(suspect), links_(links), input_(input) {
    if (suspect.model.inputs_vary()) {
      reference_shapes_ = ShapesOfExits(reference);
      suspect_shapes_ = ShapesOfExits(suspect);
    }
    LazyRun run(reference.model, input);
    scores_ = run.Scores();
    for (const Link& link : links) expected_.push_back(run.Exit(*link.reference));
  }

  const Values& reference_scores() const override { return scores_; }

  std::vector<Departure> Departures() const override {
    LazyRun run(suspect_.model, input_, suspect_shapes_);
    std::vector<Departure> departures;
    for (size_t site = 0; site < links_.size(); ++site) {
      departures.push_back(Compare(site, run.Exit(*links_[site].suspect)));
      run.SetExit(*links_[site].suspect, Expected(site));
    }
    return departures;
  }

  Values Patched(size_t count, std::optional<int> neuron) const override {
    LazyRun run(suspect_.model, input_, suspect_shapes_);
    for (size_t site = 0; site < count; ++site) run.SetExit(*links_[site].suspect, Expected(site));
    if (neuron) {
      const at::Tensor values = run.Exit(*links_[count].suspect).clone();
      values[*neuron] = Expected(count)[*neuron];
      run.SetExit(*links_[count].suspect, values);
    }
    return run.Scores();
  }

  Values Silenced(size_t site, const std::vector<int>& neurons) const override {
    LazyRun run(reference_.model, input_, reference_shapes_);
    const at::Tensor places = at::tensor(neurons).to(at::kLong);
    run.SetExit(*links_[site].reference, expected_[site].index_fill(0, places, 0));
    return run.Scores();
  }

  Values InFloat(const std::set<size_t>& sites) const override {
    const std::vector<bool> exact = Unrounded(sites);
    LazyRun reference(reference_.model, input_, reference_shapes_);
    LazyRun suspect(suspect_.model, input_, suspect_shapes_);
    for (size_t i = 0; i < exact.size(); ++i) {
      for (const size_t node : suspect_.segments[i].nodes) {
        if (exact[i] && IsRounding(suspect_.graph().nodes[node])) suspect.Bypass(node);
      }
    }
    for (size_t site = 0; site < links_.size(); ++site) {
      const Link& link = links_[site];
      const bool unrounded = exact[PlaceOf(link)];
      at::Tensor values = sites.contains(site) || unrounded
                              ? link.ToSuspect(reference.Exit(*link.reference))
                              : suspect.Exit(*link.suspect);
      const Primitive* grid = GridOf(*link.suspect);
      if (sites.contains(site) && !unrounded && grid != nullptr)
        values = (values.clamp(grid->low, grid->high) / grid->step).round() * grid->step;
      suspect.SetExit(*link.suspect, values);
      reference.SetExit(*link.reference, link.ToReference(values));
    }
    return suspect.Scores();
  }

 private:
  LazyRun::Shapes ShapesOfExits(const Side& side) const {
    std::vector<ValueId> exits;
    exits.reserve(side.segments.size());
    for (const Segment& segment : side.segments) exits.push_back(segment.exit.value);
    const at::NoGradGuard no_gradients;
    const Trace trace = RunFor(side.graph(), exits, side.model.GraphInput(input_), 1);
    LazyRun::Shapes shapes;
    for (const ValueId exit : exits) shapes[exit] = trace[exit].toTensor().sizes().vec();
    return shapes;
  }

  at::Tensor Expected(size_t site) const { return links_[site].ToSuspect(expected_[site]); }
  size_t PlaceOf(const Link& link) const { return link.suspect - suspect_.segments.data(); }

  // The last rounding on the way to the exit, if there is one.
  const Primitive* GridOf(const Segment& segment) const {
    for (const size_t index : std::views::reverse(segment.nodes)) {
      const Node& node = suspect_.graph().nodes[index];
      if (IsRounding(node) && node.outputs[0] <= segment.exit.value) return &node.primitive;
    }
    return nullptr;
  }

  // For each of the suspect's segments: whether the nearest layers with weights, before and
  // behind its values, are all kept in float.
  std::vector<bool> Unrounded(const std::set<size_t>& sites) const {
    const std::vector<Segment>& segments = suspect_.segments;
    std::vector<bool> kept(segments.size());
    for (const size_t site : sites) kept[PlaceOf(links_[site])] = true;
    const auto weighted = [&](size_t i) { return segments[i].kind == Segment::Kind::kWeighted; };
    std::vector<bool> behind(segments.size(), true);
    for (size_t i = segments.size(); i-- > 0;) {
      for (const size_t source : segments[i].sources)
        behind[source] = behind[source] && (weighted(i) ? kept[i] : behind[i]);
    }
    std::vector<bool> before(segments.size());
    std::vector<bool> exact(segments.size());
    for (size_t i = 0; i < segments.size(); ++i) {
      const auto in_float = [&](size_t source) -> bool { return before[source]; };
      before[i] = weighted(i) ? kept[i] : std::ranges::all_of(segments[i].sources, in_float);
      exact[i] = before[i] && behind[i];
    }
    return exact;
  }

  Departure Compare(size_t site, const at::Tensor& actual) const {
    const Link& link = links_[site];
    const at::Tensor expected = Expected(site);
    Departure departure{RelativeError(expected, actual)};
    constexpr double kHuge = 1e30;
    const at::Tensor squares =
        (actual - expected).to(at::kDouble).square().nan_to_num(kHuge, kHuge);
    const at::Tensor by_neuron = squares.sum(1);
    const auto neuron = by_neuron.argmax().item<int64_t>();
    const auto position = squares[neuron].argmax().item<int64_t>();
    departure.neuron = static_cast<int>(neuron);
    departure.share = (by_neuron[neuron] / by_neuron.sum()).nan_to_num(0).item<double>();
    departure.expected = expected[neuron][position].item<float>();
    departure.actual = actual[neuron][position].item<float>();
    if (const Primitive* grid = GridOf(*link.suspect)) {
      departure.clipped = departure.expected > grid->high + grid->step ||
                          departure.expected < grid->low - grid->step;
    }
    if (!link.in_suspect.defined()) return departure;
    departure.unmatched = !link.in_suspect.eq(neuron).any().item<bool>();
    const at::Tensor lost =
        (expected_[site] - link.ToReference(expected)).any(1).nonzero().flatten().to(at::kInt);
    departure.lost.assign(lost.data_ptr<int>(), lost.data_ptr<int>() + lost.numel());
    return departure;
  }

  const Side& reference_;
  const Side& suspect_;
  const std::vector<Link>& links_;
  std::span<const float> input_;
  LazyRun::Shapes reference_shapes_;
  LazyRun::Shapes suspect_shapes_;
  Values scores_;
  std::vector<at::Tensor> expected_;  // The reference's values at each site.
};

// The intervention refers to all its arguments.
std::unique_ptr<Intervention> MakeTrial(const Side& reference, const Side& suspect,
                                        const std::vector<Link>& links,
                                        std::span<const float> input) {
  return std::make_unique<GraphTrial>(reference, suspect, links, input);
}

const BoundModel* WhiteBox(const Model& model) {
  const auto* bound = dynamic_cast<const BoundModel*>(&model);
  return bound != nullptr && bound->graph() != nullptr ? bound : nullptr;
}

// The nodes between a layer's activation and its exit that do more than round.
std::vector<std::string> Extras(const Side& side, const Segment& segment) {
  std::vector<std::string> names;
  if (segment.kind == Segment::Kind::kInput || segment.kind == Segment::Kind::kJoint) return names;
  for (const size_t index : segment.tail) {
    const Node& node = side.graph().nodes[index];
    if (node.role != Role::kIdentity && node.role != Role::kReshape) names.push_back(node.name);
  }
  return names;
}

class AlignedTwins : public Twins {
 public:
  AlignedTwins(const BoundModel& reference, const BoundModel& suspect,
               std::span<const Values> seeds)
      : reference_(reference, seeds[0]),
        suspect_(suspect, seeds[0]),
        links_(Align(reference_, suspect_, suspect.inputs_vary() ? seeds.first(1) : seeds)) {
    for (const Link& link : links_) {
      const Segment& own = *link.suspect;
      const bool plain = Extras(reference_, *link.reference).empty();
      sites_.push_back({own.name, link.reference->name, link.reference->node,
                        own.kind == Segment::Kind::kWeighted,
                        plain ? Extras(suspect_, own) : std::vector<std::string>(),
                        static_cast<int>(own.neurons() - link.reference->neurons())});
    }
  }

  bool MostlyAligned() const {
    const auto layers = [](const Side& side) {
      return std::ranges::count(side.segments, Segment::Kind::kWeighted, &Segment::kind);
    };
    const auto aligned = std::ranges::count_if(sites_, &Site::weighted);
    return aligned > 0 && 2 * aligned >= std::max(layers(reference_), layers(suspect_));
  }

  const std::vector<Site>& sites() const override { return sites_; }

  std::unique_ptr<Intervention> Try(std::span<const float> input) const override {
    return MakeTrial(reference_, suspect_, links_, input);
  }

 private:
  Side reference_;
  Side suspect_;
  std::vector<Link> links_;
  std::vector<Site> sites_;
};

}  // namespace

std::unique_ptr<Twins> AlignTwins(const Model& reference, const Model& suspect,
                                  std::span<const Values> seeds) {
  const BoundModel* first = WhiteBox(reference);
  const BoundModel* second = WhiteBox(suspect);
  if (first == nullptr || second == nullptr || seeds.empty()) return nullptr;
  auto twins = std::make_unique<AlignedTwins>(*first, *second, seeds);
  if (!twins->MostlyAligned()) return nullptr;
  return twins;
}

bool Rounds(const Model& model) {
  const BoundModel* bound = WhiteBox(model);
  return bound != nullptr && bound->graph()->graph().approximate;
}

Place LocateNonFinite(const Model& model, std::span<const float> input) {
  const std::string node = model.FirstNonFinite(input);
  const BoundModel* bound = WhiteBox(model);
  if (node.empty() || bound == nullptr) return {};
  const Side side(*bound, input);
  LazyRun run(*bound, input);
  const auto is_bad = [&](size_t index) {
    const Node& one = side.graph().nodes[index];
    if (one.name != node) return false;
    return !run.Get(one.outputs[0]).isfinite().all().item<bool>();
  };
  for (const Segment& segment : side.segments) {
    if (std::ranges::none_of(segment.nodes, is_bad)) continue;
    const at::Tensor bad = run.Exit(segment).isfinite().all(1).logical_not().nonzero();
    if (bad.numel() != 1 || segment.neurons() == 1) return {segment.name};
    return {segment.name, bad.item<int>()};
  }
  return {};
}

}  // namespace dxp::inline compare
