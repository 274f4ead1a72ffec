#include "harnesses/models/twins/trial.h"

#include <ATen/ATen.h>

#include <ranges>

namespace dxp {
namespace {

bool IsRounding(const Node& node) { return node.primitive.kind == Primitive::Kind::kRound; }

class GraphTrial : public Trial {
 public:
  GraphTrial(const Side& reference, const Side& suspect, const std::vector<Link>& links,
             std::span<const float> input)
      : reference_(reference), suspect_(suspect), links_(links), input_(input) {
    LazyRun run(reference.model, input);
    scores_ = run.Scores();
    for (const Link& link : links) expected_.push_back(run.Exit(*link.reference));
  }

  const Values& reference_scores() const override { return scores_; }

  std::vector<Departure> Departures() const override {
    LazyRun run(suspect_.model, input_);
    std::vector<Departure> departures;
    for (size_t site = 0; site < links_.size(); ++site) {
      departures.push_back(Compare(site, run.Exit(*links_[site].suspect)));
      run.SetExit(*links_[site].suspect, Expected(site));
    }
    return departures;
  }

  Values Patched(size_t count, std::optional<int> neuron) const override {
    LazyRun run(suspect_.model, input_);
    for (size_t site = 0; site < count; ++site) run.SetExit(*links_[site].suspect, Expected(site));
    if (neuron) {
      const at::Tensor values = run.Exit(*links_[count].suspect).clone();
      values[*neuron] = Expected(count)[*neuron];
      run.SetExit(*links_[count].suspect, values);
    }
    return run.Scores();
  }

  Values Silenced(size_t site, const std::vector<int>& neurons) const override {
    LazyRun run(reference_.model, input_);
    const at::Tensor places = at::tensor(neurons).to(at::kLong);
    run.SetExit(*links_[site].reference, expected_[site].index_fill(0, places, 0));
    return run.Scores();
  }

  Values InFloat(const std::set<size_t>& sites) const override {
    const std::vector<bool> exact = Unrounded(sites);
    LazyRun reference(reference_.model, input_);
    LazyRun suspect(suspect_.model, input_);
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
  Values scores_;
  std::vector<at::Tensor> expected_;  // The reference's values at each site.
};

}  // namespace

std::unique_ptr<Trial> MakeTrial(const Side& reference, const Side& suspect,
                                 const std::vector<Link>& links, std::span<const float> input) {
  return std::make_unique<GraphTrial>(reference, suspect, links, input);
}

}  // namespace dxp
