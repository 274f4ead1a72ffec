// Gradient steps toward any of the nearer classes, from any parent in the corpus. It finds further
// buckets for seeds that are split already, and starts where coverage has led.
#include "mutators/guided/descent.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

class ExploreMutator : public Mutator {
 public:
  ExploreMutator(const SearchContext& context, std::vector<int> victims)
      : context_(context), victims_(std::move(victims)) {}

  std::string name() const override { return "explore"; }

  std::optional<Job> Plan(Rng& rng) override {
    constexpr int kRanks = 9;
    const Descent plan{.victim = victims_[rng.Below(victims_.size())],
                       .rank = 1 + static_cast<int>(rng.Below(1 + rng.Below(kRanks))),
                       .steps = 8,
                       .scatter = rng.Uniform(0, 0.5F),
                       .patience = 2};
    return Job{context_.corpus.Pick(rng), context_.AnyConstraint(rng),
               [neuron_profile = &context_.neuron_profile, plan](Lineage& lineage) {
                 return Descend(lineage, *neuron_profile, plan);
               }};
  }

 private:
  SearchContext context_;
  std::vector<int> victims_;
};

}  // namespace

void AddExploreMutator(const SearchContext& context, Mutators& mutators) {
  if (!context.harness.by_labels() || context.WhiteBoxes().empty()) return;
  mutators.push_back(std::make_unique<ExploreMutator>(context, context.WhiteBoxes()));
}

}  // namespace dxp::inline guided
