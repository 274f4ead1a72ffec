// Gradient steps toward dormant neurons, and past the ends of every neuron's range. Each neuron is
// pushed from the seeds that excite it most. One that stays dormant is tried ever more rarely.

#include <fmt/ranges.h>

#include <cmath>
#include <queue>

#include "corpus/base/text.h"
#include "mutators/core/moves.h"
#include "mutators/guided/boundary.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

// Pushes one neuron as far as the region allows. Faults that no margin search finds lie there:
// behind neurons that never fire, and beyond the ranges that a conversion was calibrated for.

// If two models' leads lie much further apart than on any seed, returns the one that trails and has
// a gradient.
std::optional<int> Strayed(const Lineage& lineage, const NeuronProfile& neuron_profile,
                           const Matrix& scores) {
  const auto& models = lineage.harness().models;
  if (!lineage.harness().by_labels()) return std::nullopt;
  for (int low = 0; low < std::ssize(models); ++low) {
    for (int high = 0; high < std::ssize(models); ++high) {
      const float gap =
          LeadOf(scores[high], lineage.label()) - LeadOf(scores[low], lineage.label());
      if (!(gap > (2 * neuron_profile.LargestGap(low, high)) + 0.01F)) continue;
      if (models[low]->info().white_box()) return low;
      if (models[high]->info().white_box()) return high;
    }
  }
  return std::nullopt;
}

// A fault shows in the scores, but has not changed a label. This lowers the lead while it holds
// the neuron where the fault is.
Task<bool> Press(Lineage& lineage, const NeuronProfile& neuron_profile, Aim neuron, int victim,
                 Point point) {
  constexpr int kSteps = 12;
  const Aim lead{victim, {.index = lineage.label()}, -1};
  float weight = 1;  // Of the neuron, against the lead.
  for (int step = 0; step < kSteps; ++step) {
    Point direction;
    Blend((co_await lineage.Slope(lead, point)).gradient, -1, 0, direction);
    Blend((co_await lineage.Slope(neuron, point)).gradient, neuron.sign * weight, 1, direction);
    const Point before = point;
    Step(lineage.box(), direction, 0.4F, point);
    const Answer answer = co_await lineage.Judge(point);
    if (answer.found) co_return true;
    if (LeadOf(answer.scores[victim], lineage.label()) < 0) {
      co_return co_await Separate(lineage, victim, before, point);
    }
    weight *= Strayed(lineage, neuron_profile, answer.scores) ? 0.7F : 2.5F;
  }
  co_return false;
}

// The result's value is the furthest that `aim.sign` times the objective got.
Task<Result> Ascend(Lineage& lineage, const NeuronProfile& neuron_profile, Aim aim, int steps,
                    float scatter) {
  Point point = co_await lineage.Begin(aim);
  const Box& box = lineage.box();
  if (scatter > 0) Jitter(box, scatter, lineage.rng(), point);
  Result result;
  Point momentum;
  std::optional<int> victim;
  for (int step = 0; step < steps; ++step) {
    const Answer slope = co_await lineage.Slope(aim, point);
    const float value = aim.sign * slope.objective;
    result.value = std::max(result.value, value);
    // A neuron of the first layer is at its end after a step or two.
    if (!(Reach(box, slope.gradient, aim.sign, point) > 1e-3F * std::abs(value))) steps = step + 1;
    const float left = 1 - (static_cast<float>(step) / steps);
    Blend(slope.gradient, aim.sign, 0.5F, momentum);
    Step(box, momentum, std::max(0.0625F, 0.9F * left * left), point);

    // Judging costs more than a step, but a fault may lie in a band that the search passes.
    if (step % 3 != 0 && step + 1 < steps) continue;
    const Answer answer = co_await lineage.Judge(point);
    if (answer.found) co_return {true, result.lead, result.value};
    victim = Strayed(lineage, neuron_profile, answer.scores);
    result.strayed |= victim.has_value();
  }
  if (victim)
    result.found = co_await Press(lineage, neuron_profile, aim, *victim, std::move(point));
  co_return result;
}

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
  explicit NeuronMutator(const SearchContext& context)
      : context_(context), ledger_(context.effort["neuron"]) {
    for (int model = 0; model < context.models(); ++model) {
      for (const Layer& layer : context.info(model).layers) AddTargets(model, layer);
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
    const auto& leaders =
        context_.neuron_profile.leaders(target.model, target.neuron, target.push).best;
    const bool fresh = target.tries < std::ssize(leaders);
    const auto& leader = leaders[fresh ? target.tries : rng.Below(leaders.size())];
    const bool from_leader = leader.value > -INFINITY && (fresh || rng.Chance(0.25F));
    const Aim aim{target.model,
                  {target.push == Push::kPeak ? Objective::Kind::kPeak : Objective::Kind::kDrive,
                   target.neuron},
                  target.push == Push::kDown ? -1.0F : 1.0F};
    const int steps = target.tries == 0 ? 10 : 20;
    const float scatter = from_leader && !fresh ? 1 : 0;
    return Job{from_leader ? Parent{leader.seed} : context_.corpus.Pick(rng),
               context_.AnyConstraint(rng),
               [neuron_profile = &context_.neuron_profile, aim, steps, scatter](Lineage& lineage) {
                 return Ascend(lineage, *neuron_profile, aim, steps, scatter);
               },
               [this, index](const Result& result) { Learn(index, result); }};
  }

  std::vector<std::string> Notes() const override {
    std::vector<std::string> notes;
    for (int model = 0; model < context_.models(); ++model) {
      const std::string& name = context_.info(model).name;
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
    return context_.neuron_profile.leaders(model, neuron, push).best[0];
  }

  // Whether an earlier model has this very neuron, so that one push serves both.
  bool HasTwin(int model, int neuron) const {
    for (int other = 0; other < model; ++other) {
      const auto same = [&](Push push) {
        const auto& [value, seed] = Top(model, neuron, push);
        return seed == Top(other, neuron, push).seed &&
               std::abs(value - Top(other, neuron, push).value) <= 1e-4F * std::abs(value);
      };
      if (neuron < context_.info(other).neurons && std::ranges::all_of(kPushes, same)) return true;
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

  SearchContext context_;
  Ledger& ledger_;
  std::vector<Target> targets_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
};

}  // namespace

void AddNeuronMutator(const SearchContext& context, Mutators& mutators) {
  if (context.features.size() == 0) return;
  auto mutator = std::make_unique<NeuronMutator>(context);
  if (!mutator->idle()) mutators.push_back(std::move(mutator));
}

}  // namespace dxp::inline guided
