// Gradient steps toward disagreement, on seeds that have not been split. Each model in turn is the
// victim. A seed's first search is short, nearest seeds first; it then waits for longer ones by how
// near it came.
#include <queue>

#include "mutators/descent.h"

namespace dxp {
namespace {

struct Waiting {
  float rank = 0;  // The least comes first.
  size_t seed = 0;
  int tries = 0;
  float lead = INFINITY;

  bool operator<(const Waiting& other) const {
    return std::pair(rank, seed) > std::pair(other.rank, other.seed);
  }
};

using Queue = std::priority_queue<Waiting>;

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

class MarginMutator : public Mutator {
 public:
  MarginMutator(const Scene& scene, std::string name, int victim, const Constraint* constraint,
                std::shared_ptr<Queue> from, std::shared_ptr<Queue> to)
      : scene_(scene),
        name_(std::move(name)),
        victim_(victim),
        constraint_(constraint),
        from_(std::move(from)),
        to_(std::move(to)) {}

  std::string name() const override { return name_; }

  std::optional<Job> Plan(Rng& /*rng*/) override {
    while (!from_->empty() && scene_.corpus.seeds()[from_->top().seed].findings > 0) from_->pop();
    if (from_->empty()) return std::nullopt;
    const Waiting waiting = from_->top();
    from_->pop();
    return Job{{waiting.seed},
               constraint_,
               [survey = &scene_.survey, plan = PlanFor(victim_, waiting.tries)](Lineage& lineage) {
                 return Descend(lineage, *survey, plan);
               },
               [this, waiting](const Result& result) { Requeue(waiting, result); }};
  }

 private:
  void Requeue(Waiting waiting, const Result& result) {
    if (result.found) return;
    ++waiting.tries;
    waiting.lead = std::min(waiting.lead, std::max(0.0F, result.lead));
    waiting.rank = (waiting.lead + 0.3F) * waiting.tries;
    to_->push(waiting);
  }

  Scene scene_;
  std::string name_;
  int victim_;
  const Constraint* constraint_;
  std::shared_ptr<Queue> from_;
  std::shared_ptr<Queue> to_;
};

}  // namespace

void AddMarginMutators(const Scene& scene, Mutators& mutators) {
  if (!scene.harness.by_labels()) return;
  for (const int victim : scene.WhiteBoxes()) {
    Queue seeds;
    for (size_t seed = 0; seed < scene.corpus.seeds().size(); ++seed) {
      seeds.push({scene.survey.lead(seed, victim), seed});
    }
    for (const auto& constraint : scene.harness.constraints) {
      const auto again = std::make_shared<Queue>();
      mutators.push_back(std::make_unique<MarginMutator>(scene, "margin", victim, constraint.get(),
                                                         std::make_shared<Queue>(seeds), again));
      mutators.push_back(
          std::make_unique<MarginMutator>(scene, "retry", victim, constraint.get(), again, again));
    }
  }
}

}  // namespace dxp
