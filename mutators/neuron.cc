// Gradient steps toward dormant neurons, and past the ends of every neuron's range. Each neuron is
// pushed from the seeds that excite it most. One that stays dormant is tried ever more rarely.
#include <fmt/ranges.h>

#include <queue>

#include "corpus/text.h"
#include "mutators/ascent.h"

namespace dxp {
namespace {

constexpr int kTriesBeforeDead = 4;

struct Target {
  int model;
  const Layer* layer;
  int neuron;
  Push push;
  bool dormant;  // No input so far has made it fire.
  int tries = 0;
  int signs = 0;  // Of a fault: findings, and scores that strayed.
  bool found = false;

  uint64_t Key() const {
    return (uint64_t{1} * model << 40) | (uint64_t{4} * neuron) | static_cast<uint64_t>(push);
  }
  // In a ledger, the best of a neuron is 1 while it is dormant, 0 once it fires, -1 with a finding.
  Tries Give() const { return {tries, signs, found ? -1.0F : dormant ? 1.0F : 0.0F}; }
  void Take(const Tries& earlier) {
    tries = earlier.count;
    signs = earlier.signs;
    found = earlier.best < 0;
    dormant &= earlier.best > 0;
  }

  bool dead() const { return dormant && tries >= kTriesBeforeDead; }
  bool suspect() const { return signs > 1 && !found; }

  // When its next turn comes. Pushing up finds most, and one that shows a fault is worth repeating.
  float Turn() const {
    const float wait = push == Push::kUp ? 1 : 2.5F;
    const float turn = wait * (tries + (dormant ? 0.0F : 0.5F)) / (1 + (4 * signs));
    return dead() ? 4 * turn : turn;
  }
};

std::string Some(const std::vector<std::string>& names) {
  constexpr size_t kListed = 12;
  return fmt::format("{}{}",
                     fmt::join(std::span(names).first(std::min(kListed, names.size())), " "),
                     names.size() > kListed ? " ..." : "");
}

class NeuronMutator : public Mutator {
 public:
  explicit NeuronMutator(const Scene& scene) : scene_(scene), ledger_(scene.effort["neuron"]) {
    for (int model = 0; model < scene.models(); ++model) {
      for (const Layer& layer : scene.info(model).layers) AddTargets(model, layer);
    }
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (const auto tried = ledger_.find(targets_[i].Key()); tried != ledger_.end())
        targets_[i].Take(tried->second);
      Enqueue(i);
    }
  }

  bool idle() const { return targets_.empty(); }
  std::string name() const override { return "neuron"; }

  std::optional<Job> Plan(Rng& rng) override {
    if (turns_.empty()) return std::nullopt;
    const size_t index = std::get<2>(turns_.top());
    turns_.pop();
    const Target& target = targets_[index];
    const auto& leaders = scene_.survey.leaders(target.model, target.neuron, target.push).best;
    const bool fresh = target.tries < std::ssize(leaders);
    const auto& leader = leaders[fresh ? target.tries : rng.Below(leaders.size())];
    const bool from_leader = leader.value > -INFINITY && (fresh || rng.Chance(0.25F));
    const Aim aim{target.model,
                  {target.push == Push::kPeak ? Objective::Kind::kPeak : Objective::Kind::kDrive,
                   target.neuron},
                  target.push == Push::kDown ? -1.0F : 1.0F};
    const int steps = target.tries == 0 ? 10 : 20;
    const float scatter = from_leader && !fresh ? 1 : 0;
    return Job{from_leader ? Parent{leader.seed} : scene_.corpus.Pick(rng),
               scene_.AnyConstraint(rng),
               [survey = &scene_.survey, aim, steps, scatter](Lineage& lineage) {
                 return Ascend(lineage, *survey, aim, steps, scatter);
               },
               [this, index](const Result& result) { Learn(index, result); }};
  }

  std::vector<std::string> Notes() const override {
    std::vector<std::string> notes;
    for (int model = 0; model < scene_.models(); ++model) {
      const std::string& name = scene_.info(model).name;
      if (const auto dead = Names(model, &Target::dead); !dead.empty()) {
        notes.push_back(fmt::format("{} has {}, given up on: {}", name,
                                    Count(dead.size(), "dead neuron"), Some(dead)));
      }
      if (const auto odd = Names(model, &Target::suspect); !odd.empty()) {
        notes.push_back(fmt::format("the scores move apart, but no label does, on pushing {} in {}",
                                    Some(odd), name));
      }
    }
    return notes;
  }

 private:
  std::vector<std::string> Names(int model, bool (Target::*holds)() const) const {
    std::vector<std::string> names;
    for (const Target& target : targets_) {
      if (target.model != model || !(target.*holds)()) continue;
      std::string name =
          fmt::format("{}[{}]", target.layer->name, target.neuron - target.layer->first);
      if (names.empty() || names.back() != name) names.push_back(std::move(name));
    }
    return names;
  }

  void AddTargets(int model, const Layer& layer) {
    if (layer.kind == Layer::Kind::kSoftmax) return;  // That is the margin search.
    for (int neuron = layer.first; neuron < layer.first + layer.size; ++neuron) {
      if (HasTwin(model, neuron)) continue;
      for (const Push push : kPushes) {
        if (push == Push::kPeak && (layer.positions == 1 || layer.kind == Layer::Kind::kPool)) {
          continue;
        }
        const bool dormant = push == Push::kUp && Top(model, neuron, push).value <= 0;
        targets_.push_back({model, &layer, neuron, push, dormant});
      }
    }
  }

  const Leaders::Leader& Top(int model, int neuron, Push push) const {
    return scene_.survey.leaders(model, neuron, push).best[0];
  }

  // Whether an earlier model has this very neuron, so that one push serves both.
  bool HasTwin(int model, int neuron) const {
    for (int other = 0; other < model; ++other) {
      const auto same = [&](Push push) {
        const auto& [value, seed] = Top(model, neuron, push);
        return seed == Top(other, neuron, push).seed &&
               std::abs(value - Top(other, neuron, push).value) <= 1e-4F * std::abs(value);
      };
      if (neuron < scene_.info(other).neurons && std::ranges::all_of(kPushes, same)) return true;
    }
    return false;
  }

  void Learn(size_t index, const Result& result) {
    Target& target = targets_[index];
    ++target.tries;
    target.signs += result.found || result.strayed ? 1 : 0;
    target.found |= result.found;
    target.dormant = target.dormant && result.value <= 0 && !result.found;
    ledger_[target.Key()] = target.Give();
    Enqueue(index);
  }

  // Ties are broken by a hash, so that a short run samples all layers of a large model.
  void Enqueue(size_t index) { turns_.emplace(targets_[index].Turn(), Rng(index).Next(), index); }

  using Turn = std::tuple<float, uint64_t, size_t>;

  Scene scene_;
  Ledger& ledger_;
  std::vector<Target> targets_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
};

}  // namespace

void AddNeuronMutator(const Scene& scene, Mutators& mutators) {
  if (scene.features.size() == 0) return;
  auto mutator = std::make_unique<NeuronMutator>(scene);
  if (!mutator->idle()) mutators.push_back(std::move(mutator));
}

}  // namespace dxp
