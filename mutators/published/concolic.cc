// DeepConcolic (Sun et al.): take the ReLU that has never fired and the input that brings it
// nearest to that, and solve for the least change that makes it fire.

#include <ranges>

#include "corpus/text.h"
#include "mutators/published/nearest_flip.h"
#include "mutators/published/published.h"

namespace dxp {
namespace {

std::vector<int> LinearModels(const Tuning& tuning, const Harness& harness) {
  std::vector<int> models = TargetModels(tuning, harness);
  std::erase_if(models, [&](int model) { return harness.models[model]->piecewise() == nullptr; });
  return models;
}

// `made` gets the solution, if there is one.
Task<Result> Flip(Lineage& lineage, const Piecewise* network, size_t relu,
                  std::shared_ptr<InputPtr> made) {
  const Point from = co_await lineage.Begin(std::nullopt);
  const std::optional<Point> solution = NearestFlip(*network, lineage.box(), from, relu);
  const Point point = solution.value_or(from);
  const bool found = (co_await lineage.Judge(point)).found;
  if (solution) *made = std::make_shared<Input>(lineage.input());
  co_return {found};
}

class ConcolicMutator : public Mutator {
 public:
  ConcolicMutator(const Scene& scene, int model)
      : scene_(scene), model_(model), network_(*scene.harness.models[model]->piecewise()) {
    constexpr size_t kMostSeeds = 500;
    for (const size_t seed : scene.corpus.Searched() | std::views::take(kMostSeeds))
      Observe({seed}, scene.corpus.seeds()[seed].root->values);
  }

  std::string name() const override { return "concolic"; }
  size_t most_at_once() const override { return 1; }

  std::optional<Job> Plan(Rng& /*rng*/) override {
    const auto open = [](const Relu& one) { return one.fired ? -INFINITY : one.nearest; };
    const auto relu = std::ranges::max_element(relus_, {}, open);
    if (open(*relu) == -INFINITY) return std::nullopt;
    // Only another input brings it a second turn.
    relu->nearest = -INFINITY;
    ++relu->tries;
    const auto made = std::make_shared<InputPtr>();
    return Job{relu->parent, scene_.harness.constraints[0].get(),
               [this, index = relu - relus_.begin(), made](Lineage& lineage) {
                 return Flip(lineage, &network_, index, made);
               },
               [this, seed = relu->parent.seed, made](const Result& /*result*/) {
                 if (*made) Observe({seed, *made}, (*made)->values);
               }};
  }

  std::vector<std::string> Notes() const override {
    return {fmt::format("{} of the {} ReLU positions of {} have fired",
                        Grouped(std::ranges::count(relus_, true, &Relu::fired)),
                        Grouped(relus_.size()), scene_.info(model_).name)};
  }

 private:
  struct Relu {
    bool fired = false;
    float nearest = -INFINITY;
    Parent parent;
    int tries = 0;
  };

  void Observe(const Parent& parent, const Values& input) {
    constexpr int kMostTries = 8;
    const Values values = network_.Relus(input);
    relus_.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      Relu& relu = relus_[i];
      relu.fired |= values[i] > 0;
      // Each failure sends it further back in the queue.
      const float nearness = (values[i] - 0.01F) * (1 << (2 * relu.tries));
      if (relu.fired || relu.tries == kMostTries || !(nearness > relu.nearest)) continue;
      relu.nearest = nearness;
      relu.parent = parent;
    }
  }

  Scene scene_;
  int model_;
  const Piecewise& network_;
  std::vector<Relu> relus_;
};

}  // namespace

void CheckConcolic(const Tuning& tuning, const Harness& harness) {
  if (harness.constraints.size() != 1 || harness.constraints[0]->name() != "linf")
    throw InputError(
        "minimises the L∞ distance, so it needs images or tensors and -constraint=linf.");
  if (!LinearModels(tuning, harness).empty()) return;
  throw InputError(
      "cannot take {}. It needs a float network on the CPU that is one chain of convolutions, "
      "dense layers, ReLUs and "
      "poolings, with at most 131,072 inner values.",
      harness.models[TargetModels(tuning, harness)[0]]->info().name);
}

void AddConcolic(const Scene& scene, Mutators& mutators) {
  for (const int model : LinearModels(scene.tuning, scene.harness))
    mutators.push_back(std::make_unique<ConcolicMutator>(scene, model));
}

}  // namespace dxp
