
#include "fuzzer/engine/scheduler.h"

#include <numeric>

namespace dxp::engine {
namespace {

// What a mutator earned counts for 1/e once it has spent this much more.
constexpr double kMemory = 3000;

// The effort that is shared evenly among the kinds of mutator. A hidden fault pays nothing until it
// is found.
constexpr double kEvenShare = 0.2;

// While a mutator earns more than this for its cost, that share shrinks, down to a quarter.
constexpr double kRichRate = 0.002;

// The share of gradients that are zero, times this, is the least effort that the fallback gets.
// Fewer than kFewZeros come from saturated scores, which any model has.
constexpr double kFallbackShare = 0.9;
constexpr double kFewZeros = 0.1;

double Reward(const MutatorStats& stats) {
  return stats.seeds + (0.2 * stats.buckets) + (0.01 * stats.findings) + (0.01 * stats.discoveries);
}

}  // namespace

MutatorStats& MutatorStats::operator+=(const MutatorStats& more) {
  cost += more.cost;
  runs += more.runs;
  searches += more.searches;
  seeds += more.seeds;
  buckets += more.buckets;
  findings += more.findings;
  discoveries += more.discoveries;
  gradients += more.gradients;
  zero_gradients += more.zero_gradients;
  return *this;
}

Scheduler::Scheduler(Mutators mutators) {
  for (auto& mutator : mutators) {
    // Each starts as if one search had kept its promise, so that all get a trial.
    const double cost = mutator->usual_cost();
    const double reward = mutator->promise();
    arms_.push_back({.mutator = std::move(mutator), .cost = cost, .reward = reward, .searches = 1});
  }
}

std::vector<double> Scheduler::Weights(const std::vector<bool>& idle) const {
  std::vector<double> weights(arms_.size());
  std::map<std::string, int> kinds;
  for (size_t i = 0; i < arms_.size(); ++i) {
    if (idle[i]) continue;
    weights[i] = std::pow((arms_[i].reward + 1e-3) / arms_[i].cost, 2);
    ++kinds[arms_[i].mutator->name()];
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double best_rate = std::sqrt(std::ranges::max(weights));
  const double even = kEvenShare * std::clamp(kRichRate / best_rate, 0.25, 1.0);
  for (size_t i = 0; i < arms_.size(); ++i) {
    if (idle[i]) continue;
    const Arm& arm = arms_[i];
    const double share =
        ((1 - even) * weights[i] / sum) + (even / kinds.size() / kinds[arm.mutator->name()]);
    weights[i] = share * (arm.searches + 1) / (arm.cost + arm.mutator->usual_cost());
  }
  return weights;
}

// A search without a gradient ends at once and the fallback's are long, so by the weights alone a
// short run would never begin one.
double Scheduler::FallbackChance(const Arm& fallback) const {
  MutatorStats all;
  for (const Arm& arm : arms_) all += arm.total;
  if (all.zero_gradients <= kFewZeros * all.gradients) return 0;
  const double share = kFallbackShare * all.zero_gradients / all.gradients;
  return fallback.total.cost < share * all.cost ? share : 0;
}

std::vector<PlannedJob> Scheduler::Plan(size_t count, Rng& rng) {
  std::vector<PlannedJob> jobs;
  std::vector<bool> idle(arms_.size());
  std::vector<size_t> planned(arms_.size());
  std::vector<double> sums;
  const size_t fallback =
      std::ranges::find_if(arms_, [](const Arm& arm) { return arm.mutator->is_fallback(); }) -
      arms_.begin();
  const double chance = fallback < arms_.size() ? FallbackChance(arms_[fallback]) : 0;
  for (size_t i = 0; i < arms_.size(); ++i) {
    Mutator& mutator = *arms_[i].mutator;
    for (; jobs.size() < count && planned[i] < mutator.most_at_once() && mutator.is_urgent();
         ++planned[i])
      jobs.push_back({i, mutator.Plan(rng).value()});
  }
  while (jobs.size() < count && std::ranges::count(idle, false) > 0) {
    if (sums.empty()) {
      sums = Weights(idle);
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
    }
    const size_t chosen =
        chance > 0 && !idle[fallback] && rng.Chance(chance)
            ? fallback
            : std::ranges::upper_bound(sums, rng.Uniform() * sums.back()) - sums.begin();
    Mutator& mutator = *arms_[chosen].mutator;
    const bool has_room = planned[chosen]++ < mutator.most_at_once();
    if (std::optional<Job> job = has_room ? mutator.Plan(rng) : std::nullopt) {
      jobs.push_back({chosen, std::move(*job)});
    } else {
      idle[chosen] = true;
      sums.clear();
    }
  }
  return jobs;
}

void Scheduler::Credit(size_t mutator, const MutatorStats& stats) {
  Arm& arm = arms_[mutator];
  const double kept = std::exp(-stats.cost / kMemory);
  arm.total += stats;
  arm.cost = (kept * arm.cost) + stats.cost;
  arm.reward = (kept * arm.reward) + Reward(stats);
  arm.searches = (kept * arm.searches) + stats.searches;
}

std::vector<std::pair<std::string, MutatorStats>> Scheduler::Totals() const {
  std::vector<std::pair<std::string, MutatorStats>> totals;
  for (const Arm& arm : arms_) {
    const std::string name = arm.mutator->name();
    auto place = std::ranges::find(totals, name, &std::pair<std::string, MutatorStats>::first);
    if (place == totals.end()) place = totals.insert(place, {name, {}});
    place->second += arm.total;
  }
  return totals;
}

std::vector<std::string> Scheduler::Notes() const {
  std::vector<std::string> notes;
  for (const Arm& arm : arms_) std::ranges::move(arm.mutator->Notes(), std::back_inserter(notes));
  return notes;
}

}  // namespace dxp::engine
