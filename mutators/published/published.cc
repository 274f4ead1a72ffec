#include "mutators/published/published.h"

namespace dxp::inline published {

std::vector<int> TargetModels(const Tuning& tuning, const Harness& harness) {
  const std::string& wanted = tuning.target_model;
  std::vector<int> targets;
  std::vector<std::string> names;
  for (int model = 0; model < std::ssize(harness.models); ++model) {
    const ModelInfo& info = harness.models[model]->info();
    if (!info.white_box()) continue;
    names.push_back(info.name);
    if (wanted.empty() || wanted == info.name || wanted == info.source ||
        wanted == std::to_string(model))
      targets.push_back(model);
  }
  if (names.empty())
    throw InputError("needs a model with gradients. Use -strategy=random or tensorfuzz.");
  if (targets.empty())
    throw InputError("has no -target_model={}. The models with gradients are {}.", wanted,
                     fmt::join(names, ", "));
  return targets;
}

float UnitOf(const Lineage& lineage) {
  const Rule& rule = lineage.region().origin().rule;
  if (rule.bounds.contains("max_change")) return 1 / rule.bounds.at("max_change");
  // Its parameters are shares of their ranges, and a full one is about this many grey levels.
  constexpr float kLevelsOfNatural = 64;
  return rule.constraint == "natural" ? lineage.box().radius / kLevelsOfNatural : 1;
}

std::function<Parent(size_t turn)> SeedCycle(const SearchContext& context) {
  std::vector<size_t> seeds = context.corpus.Searched();
  std::ranges::stable_sort(seeds, {},
                           [&](size_t seed) { return context.corpus.seeds()[seed].searches; });
  return [seeds = std::move(seeds)](size_t turn) { return Parent{seeds[turn % seeds.size()]}; };
}

}  // namespace dxp::inline published
