// MaXplore (Lee): push positions of a convolution's feature maps past their ranges. Its rates are
// for inputs scaled to 0..1.

#include "mutators/core/moves.h"
#include "mutators/published/joint_ascent.h"
#include "mutators/published/published.h"

namespace dxp::inline published {
namespace {

using Kind = Objective::Kind;

std::vector<const Layer*> LayersOf(const ModelInfo& info, const Tuning& tuning) {
  std::vector<const Layer*> layers;
  for (const Layer& layer : info.layers) {
    if (tuning.target_layer.empty() ? layer.kind == Layer::Kind::kConvolution
                                    : layer.name == tuning.target_layer)
      layers.push_back(&layer);
  }
  return layers;
}

std::vector<int> ModelsWithLayers(const Tuning& tuning, const Harness& harness) {
  std::vector<int> models = TargetModels(tuning, harness);
  std::erase_if(models,
                [&](int model) { return LayersOf(harness.models[model]->info(), tuning).empty(); });
  return models;
}

std::optional<Objective> Choose(const SearchContext& context, int model, Kind kind, Rng& rng) {
  const std::vector<const Layer*> layers = LayersOf(context.info(model), context.tuning);
  if (layers.empty()) return std::nullopt;
  const Layer& layer = *layers[rng.Below(layers.size())];
  return Objective{.kind = kind,
                   .index = layer.first + static_cast<int>(rng.Below(layer.size)),
                   .detail = kind == Kind::kLargest ? context.tuning.maxplore_k
                                                    : static_cast<int>(rng.Below(layer.positions))};
}

Task<Result> Climb(Lineage& lineage, Aim aim, double rate, int steps) {
  Point point = co_await lineage.Begin(aim);
  const Space& space = lineage.harness().space;
  const double span = (space.codec ? 1 : space.high - space.low) * UnitOf(lineage);
  for (int step = 0; step < steps; ++step)
    Add(lineage.box(), (co_await lineage.Slope(aim, point)).gradient, rate * span * span, point);
  co_return {(co_await lineage.Judge(point)).found};
}

void AddClimber(const SearchContext& context, Kind kind, Mutators& mutators) {
  const auto plan = [context, kind, seeds = SeedCycle(context),
                     models = ModelsWithLayers(context.tuning, context.harness)](size_t turn,
                                                                                 Rng& rng) {
    const int model = models[rng.Below(models.size())];
    const Aim aim{model, Choose(context, model, kind, rng).value()};
    const double rate = context.tuning.step.value_or(0.05);
    const int steps = context.tuning.steps > 0 ? context.tuning.steps : 10;
    return Job{seeds(turn), context.AnyConstraint(rng),
               [=](Lineage& lineage) { return Climb(lineage, aim, rate, steps); }};
  };
  mutators.push_back(std::make_unique<PlainMutator>(context, "maxplore", plan));
}

}  // namespace

void CheckMaXplore(const Tuning& tuning, const Harness& harness) {
  if (!ModelsWithLayers(tuning, harness).empty()) return;
  if (tuning.target_layer.empty())
    throw InputError("pushes convolutions, and the models have none. Name a -target_layer.");
  throw InputError("finds no -target_layer={}. -inspect=1 lists the layers.", tuning.target_layer);
}

void AddOneMaXplore(const SearchContext& context, Mutators& mutators) {
  AddClimber(context, Kind::kPosition, mutators);
}

void AddTopkMaXplore(const SearchContext& context, Mutators& mutators) {
  AddClimber(context, Kind::kLargest, mutators);
}

void AddMultiTopkMaXplore(const SearchContext& context, Mutators& mutators) {
  const Space& space = context.harness.space;
  JointAscent settings =
      Tuned({.lambda1 = 1.5F, .lambda2 = 1, .step = 0.15F, .steps = 25}, context.tuning);
  settings.step *= space.codec ? 1 : space.high - space.low;
  mutators.push_back(JointMutator(context, "maxplore", settings,
                                  [](const SearchContext& now, int model, Rng& rng) {
                                    return Choose(now, model, Kind::kLargest, rng);
                                  }));
}

}  // namespace dxp::inline published
