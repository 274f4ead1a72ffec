// Gradient steps toward any of the nearer classes, from any parent in the corpus. It finds further
// buckets for seeds that are split already, and starts where coverage has led.
#include "mutators/guided/descent.h"
#include "mutators/guided/guided.h"

namespace dxp {
namespace {

class ExploreMutator : public Mutator {
 public:
  ExploreMutator(const Scene& scene, std::vector<int> victims)
      : scene_(scene), victims_(std::move(victims)) {}

  std::string name() const override { return "explore"; }

  std::optional<Job> Plan(Rng& rng) override {
    constexpr int kRanks = 9;
    const Descent plan{.victim = victims_[rng.Below(victims_.size())],
                       .rank = 1 + static_cast<int>(rng.Below(1 + rng.Below(kRanks))),
                       .steps = 8,
                       .scatter = rng.Uniform(0, 0.5F),
                       .patience = 2};
    return Job{scene_.corpus.Pick(rng), scene_.AnyConstraint(rng),
               [survey = &scene_.survey, plan](Lineage& lineage) {
                 return Descend(lineage, *survey, plan);
               }};
  }

 private:
  Scene scene_;
  std::vector<int> victims_;
};

}  // namespace

void AddExploreMutator(const Scene& scene, Mutators& mutators) {
  if (!scene.harness.by_labels() || scene.WhiteBoxes().empty()) return;
  mutators.push_back(std::make_unique<ExploreMutator>(scene, scene.WhiteBoxes()));
}

}  // namespace dxp
