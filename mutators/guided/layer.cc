// Gradient steps up a layer's excess error. A hidden fault has no error to climb until it is
// reached, so until then the steps drive the layer's values beyond those of the seeds.
#include "mutators/core/moves.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

Task<Result> ClimbExcess(Lineage& lineage, int model, Climb climb) {
  constexpr int kSteps = 8;
  Point point = co_await lineage.Begin(std::nullopt);
  Result result;
  Point momentum;
  for (int step = 0; step < kSteps; ++step) {
    const Answer answer = co_await lineage.Excess(model, climb, point);
    // A later step may lose the fault again.
    if (answer.objective > 1 && result.value <= 1)
      result.found = (co_await lineage.Judge(point)).found;
    result.value = std::max(result.value, answer.objective);
    if (result.found) co_return result;
    Blend(answer.gradient, 1, 0.5F, momentum);
    const float left = 1 - (static_cast<float>(step) / kSteps);
    Step(lineage.box(), momentum, std::max(0.125F, 0.7F * left * left), point);
  }
  result.found = (co_await lineage.Judge(point)).found;
  co_return result;
}

class LayerMutator : public Mutator {
 public:
  explicit LayerMutator(const SearchContext& context)
      : context_(context), tries_(context.layer_targets.size()) {}

  std::string name() const override { return "layer"; }
  double usual_cost() const override { return 200; }
  size_t most_at_once() const override { return 2; }

  bool is_urgent() const override {
    constexpr int kUrgentTries = 3;
    constexpr size_t kMostUrgent = 24;
    return planned_ < kMostUrgent && IsOpen(LeastTried()) &&
           tries_[LeastTried()].count < kUrgentTries;
  }

  std::optional<Job> Plan(Rng& rng) override {
    const bool on_suspect = is_urgent() || (IsOpen(LeastTried()) && rng.Chance(0.7F));
    const size_t place = on_suspect ? LeastTried() : rng.Below(tries_.size());
    const LayerTarget& target = context_.layer_targets[place];
    const size_t turn = tries_[place].count++;
    ++planned_;
    return Job{
        .parent =
            turn < target.seeds.size() ? Parent{target.seeds[turn]} : context_.corpus.Pick(rng),
        .constraint = context_.AnyConstraint(rng),
        .search =
            [&target](Lineage& lineage) {
              return ClimbExcess(lineage, target.model, target.climb);
            },
        .learn = [this,
                  place](const Result& result) { tries_[place].signs += result.value > 1 ? 1 : 0; },
        .checks_layers = true};
  }

 private:
  // Whether a target is under suspicion that no input has confirmed.
  bool IsOpen(size_t place) const {
    return context_.layer_targets[place].climb.suspect && tries_[place].signs == 0;
  }

  size_t LeastTried() const {
    return std::ranges::min(std::views::iota(size_t{0}, tries_.size()), {}, [&](size_t place) {
      return std::pair(!IsOpen(place), tries_[place].count);
    });
  }

  SearchContext context_;
  std::vector<Tries> tries_;
  size_t planned_ = 0;
};

}  // namespace

void AddLayerMutator(const SearchContext& context, Mutators& mutators) {
  // A set's gradient is too wide to be had for every feature.
  if (context.layer_targets.empty() || context.harness.space.kind == InputKind::kSet) return;
  mutators.push_back(std::make_unique<LayerMutator>(context));
}

}  // namespace dxp::inline guided
