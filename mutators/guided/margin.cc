// Gradient steps toward disagreement, on seeds that have not been split. Each model in turn is the
// victim. A seed's first search is short, nearest seeds first; it then waits for longer ones by how
// near it came.
#include <queue>

#include "mutators/guided/descent.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

struct Waiting {
  float rank = 0;  // The least comes first.
  size_t seed = 0;

  bool operator<(const Waiting& other) const {
    return std::pair(rank, seed) > std::pair(other.rank, other.seed);
  }
};

using Queue = std::priority_queue<Waiting>;

// The seeds in any line's searches, each with the places that it is to take again afterwards.
using Busy = std::unordered_map<size_t, std::vector<std::pair<Queue*, Waiting>>>;

Descent PlanFor(int victim, int tries) {
  if (tries == 0) return {.victim = victim, .steps = 5, .patience = 1.5F};
  // The nearest class is not always the easiest to reach, so the next few get a turn each.
  constexpr int kRanks[] = {0, 2, 3, 0, 4, 5, 1, 6};
  return {.victim = victim,
          .rank = kRanks[(tries - 1) % std::ssize(kRanks)],
          .steps = std::min(10 + (2 * tries), 40),
          .scatter = tries > 3 ? 1.0F : 0.0F,
          .patience = 3};
}

// The seeds that wait for one victim under one constraint.
struct Line {
  int victim = 0;
  const Constraint* constraint = nullptr;
  Ledger& ledger;
  std::shared_ptr<Busy> busy;
  Queue fresh;
  Queue again;

  void Requeue(size_t seed, const Tries& tries) {
    again.push({(tries.best + 0.3F) * tries.count, seed});
  }
};

class MarginMutator : public Mutator {
 public:
  MarginMutator(const SearchContext& context, std::shared_ptr<Line> line, bool retries)
      : context_(context), line_(std::move(line)), retries_(retries) {}

  std::string name() const override { return retries_ ? "retry" : "margin"; }

  // A model that rounds has a rough gradient, and costs a call into its runtime.
  double promise() const override {
    return (retries_ ? 0.5 : 1) * (context_.info(line_->victim).scored_by_runtime ? 0.5 : 1);
  }

  std::optional<Job> Plan(Rng& /*rng*/) override {
    Queue& queue = retries_ ? line_->again : line_->fresh;
    const std::vector<Seed>& seeds = context_.corpus.seeds();
    // A seed that another victim is at work on will most likely be split by that.
    for (; !queue.empty(); queue.pop()) {
      if (seeds[queue.top().seed].findings > 0) continue;
      const auto [busy, is_free] = line_->busy->try_emplace(queue.top().seed);
      if (is_free) break;
      busy->second.emplace_back(&queue, queue.top());
    }
    if (queue.empty()) return std::nullopt;
    const size_t seed = queue.top().seed;
    queue.pop();
    Tries& tries = line_->ledger[seeds[seed].root.hash()];
    return Job{
        {seed},
        line_->constraint,
        [neuron_profile = &context_.neuron_profile, plan = PlanFor(line_->victim, tries.count)](
            Lineage& lineage) { return Descend(lineage, *neuron_profile, plan); },
        [this, seed, &tries](const Result& result) {
          tries = {tries.count + 1, 0, std::min(tries.best, std::max(0.0F, result.lead))};
          for (const auto& [waited_in, waiting] : line_->busy->at(seed)) waited_in->push(waiting);
          line_->busy->erase(seed);
          if (!result.found) line_->Requeue(seed, tries);
        },
        /*seeks_coverage=*/false};
  }

 private:
  SearchContext context_;
  std::shared_ptr<Line> line_;
  bool retries_;
};

}  // namespace

void AddMarginMutators(const SearchContext& context, Mutators& mutators) {
  if (!context.harness.by_labels()) return;
  const auto busy = std::make_shared<Busy>();
  for (const int victim : context.WhiteBoxes()) {
    for (const auto& constraint : context.harness.constraints) {
      Ledger& ledger = context.effort[fmt::format("margin {} {}", victim, constraint->name())];
      const auto line = std::make_shared<Line>(victim, constraint.get(), ledger, busy);
      for (const size_t seed : context.corpus.Searched()) {
        const auto tried = ledger.find(context.corpus.seeds()[seed].root.hash());
        if (tried == ledger.end()) {
          line->fresh.push({context.neuron_profile.lead(seed, victim), seed});
        } else {
          line->Requeue(seed, tried->second);
        }
      }
      for (const bool retries : {false, true})
        mutators.push_back(std::make_unique<MarginMutator>(context, line, retries));
    }
  }
}

}  // namespace dxp::inline guided
