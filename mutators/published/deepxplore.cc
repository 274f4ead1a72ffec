// DeepXplore (Pei, Cao, Yang and Jana, 2017).

#include "mutators/published/joint_ascent.h"
#include "mutators/published/published.h"

namespace dxp::inline published {
namespace {

JointAscent PaperSettings(const Space& space) {
  constexpr int kSteps = 20;
  if (space.kind == InputKind::kSet) return {.lambda1 = 1, .lambda2 = 0.5F, .steps = kSteps};
  if (space.kind == InputKind::kTable)
    return {.lambda1 = 2, .lambda2 = 0.1F, .step = 0.1F, .steps = kSteps};
  return {
      .lambda1 = 1, .lambda2 = 0.1F, .step = 10 * (space.high - space.low) / 255, .steps = kSteps};
}

// One that nc has not covered, or any if there is none.
std::optional<Objective> UncoveredNeuron(const SearchContext& context, int model, Rng& rng) {
  const int neurons = context.info(model).neurons;
  if (neurons == 0) return std::nullopt;
  std::vector<int> open;
  for (const FeatureMap::Section& section : context.features.sections()) {
    if (section.model != model || section.name != "nc") continue;
    for (int neuron = 0; neuron < neurons; ++neuron) {
      if (!context.seen.Has(section.offset + neuron)) open.push_back(neuron);
    }
  }
  return Objective{Objective::Kind::kMean, open.empty() ? static_cast<int>(rng.Below(neurons))
                                                        : open[rng.Below(open.size())]};
}

}  // namespace

void CheckDeepXplore(const Tuning& tuning, const Harness& harness) {
  TargetModels(tuning, harness);
}

void AddDeepXplore(const SearchContext& context, Mutators& mutators) {
  const JointAscent settings = Tuned(PaperSettings(context.harness.space), context.tuning);
  mutators.push_back(JointMutator(context, "deepxplore", settings, UncoveredNeuron));
}

}  // namespace dxp::inline published
