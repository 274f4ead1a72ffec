#include "harnesses/models/verdict/check_twin.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include "corpus/base/error.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/verdict/difference.h"
#include "harnesses/models/verdict/explain.h"
#include "harnesses/models/verdict/losses.h"
#include "harnesses/models/verdict/suspects.h"

namespace dxp::verdict {
namespace {

using at::Tensor;

// A costlier model gains nothing from a batch, and would hold all its values at once.
constexpr double kMostInBatches = 3e8;

// Every way into this file passes one.
struct Entrance {
  Entrance() { PrepareThread(); }

  IgnoredLeaks ignored;
  at::NoGradGuard no_gradients;
};

// What a final softmax or sigmoid is given, or kNoValue if there is none.
ValueId LogitsOf(const Subject& subject, ValueId output) {
  const Node* node = subject.MakerOf(output);
  while (node != nullptr && OnlyMovesOrRounds(*node)) node = subject.MakerOf(node->inputs[0]);
  const bool squashes =
      node != nullptr && (node->role == Role::kSoftmax || Stem(*node) == "sigmoid");
  return squashes ? node->inputs[0] : kNoValue;
}

// Class scores are the same whether a model gives them as logits or as probabilities.
Link LinkScores(const Subjects& subjects, Link link) {
  const OutputKind kind = subjects.reference.model.info().outputs;
  const ValueId first = LogitsOf(subjects.reference, link.reference);
  const ValueId second = LogitsOf(subjects.twin, link.twin);
  const bool alike =
      kind == subjects.twin.model.info().outputs && (first == kNoValue) == (second == kNoValue);
  if (kind == OutputKind::kRaw || alike) return link;
  return {first != kNoValue ? first : link.reference, second != kNoValue ? second : link.twin};
}

LayerError WorstOf(const Comparison& both, const Tensor& excess) {
  const std::vector<int64_t> sizes = excess.sizes().vec();
  const Tensor place = at::tensor(PlaceOfLargest(excess));
  const auto allowance = both.allowance.expand(sizes).take(place).nan_to_num(1, 1).item<float>();
  return {std::min(excess.take(place).item<float>() * allowance, 1e30F), allowance};
}

class LayerCheck : public TwinCheck {
 public:
  LayerCheck(const Model& reference, const Model& twin,
             const std::vector<std::optional<size_t>>& partners, const std::vector<Values>& seeds,
             const Messages& messages) {
    for (const Model* model : {&reference, &twin}) {
      if (!model->info().white_box()) obstacle_ = model->info().name + " is a black box";
    }
    if (!obstacle_.empty()) return;
    const Entrance entrance;
    try {
      messages.progress("Comparing the layers", 0, 1);
      const std::array models{&dynamic_cast<const BoundModel&>(reference),
                              &dynamic_cast<const BoundModel&>(twin)};
      std::array<Trace, 2> samples;
      InParallel(2, [&](size_t i) {
        const Graph& graph = models.at(i)->whole_graph();
        const Tensor input = models.at(i)->GraphInput(seeds[0]);
        const bool only_shapes = i == 1 && twin.info().cost > kMostInBatches;
        samples.at(i) = only_shapes ? RunForShapes(graph, {}, input) : RunAll(graph, input);
      });
      // NOLINTNEXTLINE(modernize-make-unique): each Subject is built in place.
      subjects_.reset(
          new Subjects{{*models[0], std::move(samples[0])}, {*models[1], std::move(samples[1])}});
      obstacle_ = Align(partners, {seeds.begin(), seeds.end()}, messages);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      obstacle_ = "our graphs cannot be run side by side: " + FirstLine(error.what());
    }
    if (obstacle_.empty()) return;
    sites_.reset();
    layers_.clear();
    subjects_.reset();
  }

  const std::string& obstacle() const override { return obstacle_; }
  const std::vector<Checkpoint>& checkpoints() const override { return checkpoints_; }
  bool rounds() const override { return subjects_->reference.rounds() || subjects_->twin.rounds(); }
  bool Covers(size_t output) const override { return covered_.contains(output); }

  std::vector<size_t> FailedProbes() const override {
    std::vector<size_t> failed;
    for (size_t place = 0; place < sites_->all.size(); ++place) {
      const ProbedLayer* layer = sites_->all[place].layer;
      if (layer != nullptr && layer->fault) failed.push_back(place);
    }
    return failed;
  }

  Readings Check(Inputs inputs, bool measure) const override {
    const Entrance entrance;
    if (batches_ || inputs.size() == 1) return Read(inputs, measure);
    Readings all;
    for (const std::span<const float>& input : inputs) {
      const Readings one = Read({&input, 1}, measure);
      all.Add(one);
      all.failed.push_back(one.failed[0]);
    }
    return all;
  }

  Fault Explain(size_t checkpoint, std::span<const float> input) const override {
    const Site& site = sites_->all[checkpoint];
    if (site.layer != nullptr && site.layer->fault) return *site.layer->fault;
    const Entrance entrance;
    Walk walk(*sites_, Rows({&input, 1}));
    return ExplainBetween(site, walk, /*ordinary=*/false);
  }

  std::vector<Fault> FindLosses(const Readings& seeds, bool at_any_rate) const override {
    const Entrance entrance;
    return verdict::FindLosses(*sites_, seeds, at_any_rate);
  }

  const std::vector<Climb>& climbs() const override {
    std::call_once(climbed_, [&] {
      const Entrance entrance;
      std::vector<ValueId> ends;
      ends.reserve(layers_.size());
      for (const ProbedLayer& layer : layers_) ends.push_back(layer.end.twin);
      subjects_->twin.Recall(ends);
      climbs_ = FindClimbs(*sites_, first_seed_);
      subjects_->twin.Forget();
    });
    return climbs_;
  }

  std::pair<float, Values> Slope(const Climb& climb, std::span<const float> input) const override {
    const Entrance entrance;
    const at::AutoGradMode with_gradients(true);
    const Tensor rows = Rows({&input, 1}).requires_grad_();
    const Site& site = sites_->all[climb.checkpoint];
    Walk walk(*sites_, rows);
    const Comparison both = walk.Compare(site);
    const auto [most, place] = both.Excess().flatten().max(0);
    const Tensor error = (both.actual - both.expected).flatten()[place.item<int64_t>()].abs();
    const Tensor feed = walk.Feed(site);
    const auto excess = most.item<float>();
    const bool errs =
        std::isfinite(excess) && (excess > 1 || (site.layer != nullptr && site.layer->fault));
    const Tensor goal = errs                             ? error
                        : climb.way == Climb::Way::kUp   ? feed.max()
                        : climb.way == Climb::Way::kDown ? -feed.min()
                                                         : -feed.abs().mean();
    const Tensor slope =
        goal.requires_grad()
            ? torch::autograd::grad({goal}, {rows}, {}, false, false, /*allow_unused=*/true)[0]
            : Tensor();
    return {excess,
            slope.defined() ? ToMatrix(slope.nan_to_num(0, 0, 0), 1).data : Values(input.size())};
  }

 private:
  Tensor Rows(Inputs inputs) const { return subjects_->twin.model.Rows(inputs); }

  // An output that several layers feed is a better name for the place than any one of them.
  Fault ExplainBetween(const Site& site, Walk& walk, bool ordinary) const {
    Fault fault{.words = "From the same scores, it chooses other boxes than the reference."};
    try {
      fault = ExplainSite(*sites_, site, walk, ordinary);
    } catch (const c10::Error&) {
      if (!site.link.selects) throw;
    }
    if (IsNamedAfterOutput(site)) fault.layer = site.link.output;
    fault.deliberate &= !site.link.selects;
    return fault;
  }

  static bool IsNamedAfterOutput(const Site& site) {
    return site.link.selects || (!site.link.output.empty() && site.sources.size() > 1);
  }

  // Whether the twin chooses by rounded constants or in half precision.
  bool RoundsItsChoice(const Site& site) const {
    const Subject& twin = subjects_->twin;
    return site.link.selects && std::ranges::any_of(site.twin_nodes, [&](size_t index) {
             const Node& node = twin.graph.nodes[index];
             return node.precision != at::kFloat ||
                    std::ranges::any_of(node.inputs, [&](ValueId id) {
                      return id != kNoValue && twin.graph.constants[id] &&
                             !twin.Constant(id).exact();
                    });
           });
  }

  // Returns the obstacle.
  std::string Align(const std::vector<std::optional<size_t>>& partners,
                    const std::vector<std::span<const float>>& seeds, const Messages& messages) {
    const Pairing pairing = PairLayers(*subjects_);
    const size_t paired = pairing.choices.size();
    has_pairs_ = paired > 0;
    if (2 * paired < pairing.most_layers) return "their layers do not match";
    LinkOutputs(partners);
    const ModelInfo& info = subjects_->reference.model.info();
    const auto covers = [&](size_t output) { return Covers(output); };
    if (!Covers(info.main_output) || !std::ranges::all_of(info.box_outputs, covers))
      return "their outputs differ in shape";
    layers_ = ProbeLayers(*subjects_, pairing, messages);
    for (const ProbedLayer& layer : layers_) {
      if (layer.fault && layer.fault->deliberate) return ChangeOnPurpose(*layer.fault);
    }
    const auto changed =
        static_cast<size_t>(std::ranges::count_if(layers_, &ProbedLayer::constants_differ));
    if (std::ranges::count_if(layers_, &ProbedLayer::reordered) > 1)
      return "their neurons are in another order";
    if (changed > 1 && 2 * changed > paired)
      return fmt::format("{} of their {} layers have other weights or biases", changed, paired);

    first_seed_ = Rows({seeds.data(), 1});
    sites_.emplace(*subjects_, layers_, outputs_);
    if (std::ranges::any_of(sites_->all, [&](const Site& site) { return RoundsItsChoice(site); }))
      return "it rounds within its choice of boxes";
    DissolveRestatedLayers();
    const BoundModel& twin = subjects_->twin.model;
    const bool large = twin.info().cost > kLargeCost;
    std::vector<std::string> obstacles(std::min<size_t>(seeds.size(), large ? 2 : SIZE_MAX));
    batches_ = Batches(seeds);
    subjects_->reference.Forget();
    subjects_->twin.Forget();
    InParallel(obstacles.size(), [&](size_t i) { obstacles[i] = ObstacleOn(seeds[i]); });
    for (const std::string& obstacle : obstacles) {
      if (!obstacle.empty()) return obstacle;
    }
    for (const Site& site : sites_->all) {
      const ProbedLayer* named = site.layer != nullptr  ? site.layer
                                 : site.sources.empty() ? nullptr
                                                        : site.sources.back();
      checkpoints_.push_back({IsNamedAfterOutput(site) ? site.link.output
                              : named != nullptr       ? named->in_twin->name
                                                       : "input",
                              site.layer != nullptr});
    }
    return "";
  }

  // What an untouched seed shows that the layers alone did not, or "".
  std::string ObstacleOn(std::span<const float> seed) const {
    std::string obstacle;
    Walk walk(*sites_, Rows({&seed, 1}));
    walk.OverAll(*sites_, [&](size_t place) {
      const Site& site = sites_->all[place];
      if (!obstacle.empty() || site.layer != nullptr || walk.Agreement(site)) return;
      const Comparison both = walk.Compare(site);
      if (Largest(both.Excess()) <= 1) {
        if (IsBlind(site, both)) obstacle = "some of their rounded layers do not match";
        return;
      }
      Walk whole(*sites_, Rows({&seed, 1}));
      if (const Fault fault = ExplainBetween(site, whole, /*ordinary=*/true); fault.deliberate) {
        obstacle = ChangeOnPurpose(fault);
      } else if (NormalizationsWereTrained(*subjects_)) {
        obstacle = "their normalisations have other constants, as after training or pruning";
      } else if (!has_pairs_) {
        obstacle = "they have no layer in common";
      }
    });
    return obstacle;
  }

  bool Batches(const std::vector<std::span<const float>>& seeds) const {
    const BoundModel& twin = subjects_->twin.model;
    if (twin.info().cost > kMostInBatches || twin.inputs_vary() ||
        (!twin.takes_any_values() && seeds.size() < 2))
      return false;
    const Tensor other = twin.takes_any_values() ? first_seed_.flip(1) : Rows({&seeds[1], 1});
    return CanBatch(subjects_->reference, &Link::reference, other) &&
           CanBatch(subjects_->twin, &Link::twin, other);
  }

  static std::string ChangeOnPurpose(const Fault& fault) {
    return fmt::format("the layer {} has other weights, as after training or pruning", fault.layer);
  }

  void LinkOutputs(const std::vector<std::optional<size_t>>& partners) {
    const auto& [reference, twin] = *subjects_;
    for (size_t i = 0; i < reference.outputs.size(); ++i) {
      const bool main = i == reference.model.info().main_output;
      std::optional<size_t> partner = main ? twin.model.info().main_output : partners[i];
      const std::vector<size_t>& own = reference.model.info().box_outputs;
      const std::vector<size_t>& other = twin.model.info().box_outputs;
      const size_t part = std::ranges::find(own, i) - own.begin();
      if (part < own.size())
        partner = own.size() == other.size() ? std::optional(other[part]) : std::nullopt;
      if (!partner || reference.outputs[i] == kNoValue || twin.outputs[*partner] == kNoValue)
        continue;
      Link link{reference.outputs[i], twin.outputs[*partner]};
      if (main) link = LinkScores(*subjects_, link);
      const int64_t size = reference.Sample(link.reference).numel();
      const OutputInfo& output = reference.model.info().all_outputs[i];
      link.selects = output.positions.listed && twin.model.info().positions().listed;
      if (part < own.size()) link.output = output.name;
      if (!link.selects && (size == 0 || size != twin.Sample(link.twin).numel())) continue;
      outputs_.push_back(link);
      covered_.insert(i);
    }
  }

  // Bounds grow with each rounded layer that has no counterpart, until anything passes.
  bool IsBlind(const Site& site, const Comparison& both) const {
    const Subject& twin = subjects_->twin;
    const auto has_weights = [&](size_t i) {
      return WeightsOf(twin, twin.graph.nodes[i]) != kNoValue;
    };
    if (std::ranges::none_of(site.twin_nodes, has_weights)) return false;
    const Tensor allowance = both.allowance.expand_as(both.expected);
    return allowance.median().item<float>() >
           both.expected.square().mean().sqrt().item<float>() / 2;
  }

  size_t FailuresBetweenLayers(const Sites& sites) const {
    Walk walk(sites, first_seed_);
    size_t failures = 0;
    walk.OverAll(sites, [&](size_t place) {
      const Site& site = sites.all[place];
      if (site.layer == nullptr && !walk.Agreement(site) &&
          Largest(walk.Compare(site).Excess()) > 1)
        ++failures;
    });
    return failures;
  }

  // A converter may move part of a layer into the nodes around it, such as the scaling of the
  // input. Then both differ from the reference's, and together they do not.
  void DissolveRestatedLayers() {
    for (size_t i = layers_.size(); i-- > 0;) {
      if (!layers_[i].fault) continue;
      const size_t failures = FailuresBetweenLayers(*sites_);
      if (failures == 0) return;
      std::vector<ProbedLayer> fewer = layers_;
      fewer.erase(fewer.begin() + i);
      if (FailuresBetweenLayers(Sites(*subjects_, fewer, outputs_)) >= failures) continue;
      layers_ = std::move(fewer);
      sites_.emplace(*subjects_, layers_, outputs_);
    }
  }

  // Whether a batch holds its inputs one after another at every site.
  bool CanBatch(const Subject& subject, ValueId Link::* side, const Tensor& other_seed) const try {
    if (!subject.model.graph()->batches()) return false;
    const Tensor rows = at::cat({first_seed_, other_seed});
    const auto run = [&](const Tensor& some) {
      Pass pass(subject, Arithmetic::kAsWritten, some.size(0));
      pass.Set(subject.graph.input, {subject.model.graph()->Admit(some)});
      return pass;
    };
    Pass together = run(rows);
    Pass second = run(rows.narrow(0, 1, 1));
    return std::ranges::all_of(sites_->all, [&](const Site& site) {
      const ValueId id = site.link.*side;
      return Agree(at::cat({subject.Sample(id), second.Get(id).tensor()}), together.Floats(id),
                   0.1);
    });
  } catch (const std::exception&) {
    return false;
  }

  Readings Read(Inputs inputs, bool measure) const {
    const std::vector<Site>& sites = sites_->all;
    Readings readings{std::vector<std::vector<size_t>>(inputs.size()),
                      std::vector<LayerError>(sites.size())};
    if (measure) BeginLosses(*sites_, readings);
    Walk walk(*sites_, Rows(inputs));
    walk.OverAll(*sites_, [&](size_t place) {
      const std::optional<Comparison> compared = Judge(place, walk, readings);
      if (measure) MeasureLosses(*sites_, place, walk, compared, readings);
    });
    return readings;
  }

  // Returns the comparison, if it took one.
  std::optional<Comparison> Judge(size_t place, Walk& walk, Readings& readings) const {
    const std::vector<Site>& sites = sites_->all;
    const Site& site = sites[place];
    if (site.layer != nullptr) {
      // A layer that has passed its probes can only overflow.
      readings.errors[place] = site.layer->error;
      if (!site.layer->fault && AllFinite(walk.actual.Floats(site.link.twin))) return std::nullopt;
    } else if (std::optional<Comparison> agreed = walk.Agreement(site)) {
      readings.errors[place].allowance = agreed->allowance.item<float>();
      return agreed;
    }
    Comparison both = walk.Compare(site);
    const Tensor excess = both.Excess();
    const LayerError worst = WorstOf(both, excess);
    if (worst.excess() >= readings.errors[place].excess()) readings.errors[place] = worst;
    if (worst.excess() <= 1) return both;
    // A fault in a shortcut reaches every later site.
    const auto shares_nodes = [&](size_t earlier) {
      return std::ranges::find_first_of(site.twin_nodes, sites[earlier].twin_nodes) !=
             site.twin_nodes.end();
    };
    const Matrix by_row = ToMatrix(walk.ByRow(excess).amax(1, true), walk.rows());
    for (size_t row = 0; row < by_row.rows(); ++row) {
      std::vector<size_t>& failed = readings.failed[row];
      if (by_row[row][0] > 1 && std::ranges::none_of(failed, shares_nodes)) failed.push_back(place);
    }
    return both;
  }

  std::string obstacle_;
  std::unique_ptr<Subjects> subjects_;
  std::vector<ProbedLayer> layers_;
  std::vector<Link> outputs_;
  std::set<size_t> covered_;
  mutable std::optional<Sites> sites_;  // The climbs set their limits.
  std::vector<Checkpoint> checkpoints_;
  mutable std::once_flag climbed_;
  mutable std::vector<Climb> climbs_;
  Tensor first_seed_;
  bool has_pairs_ = false;
  bool batches_ = false;
};

}  // namespace

std::unique_ptr<TwinCheck> MakeTwinCheck(const Model& reference, const Model& twin,
                                         const std::vector<std::optional<size_t>>& partners,
                                         const std::vector<Values>& seeds,
                                         const Messages& messages) {
  return std::make_unique<LayerCheck>(reference, twin, partners, seeds, messages);
}

}  // namespace dxp::verdict
