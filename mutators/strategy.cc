#include "mutators/strategy.h"

#include <ranges>

#include "mutators/guided/guided.h"
#include "mutators/published/published.h"

namespace dxp::inline mutators {
namespace {

using Adder = void (*)(const SearchContext&, Mutators&);

constexpr std::pair<const char*, Adder> kParts[] = {
    {"margin", AddMarginMutators}, {"explore", AddExploreMutator}, {"pressure", AddPressureMutator},
    {"neuron", AddNeuronMutator},  {"range", AddRangeMutator},     {"random", AddRandomMutator},
    {"layer", AddLayerMutator},    {"columns", AddColumnMutator},
};

bool HasGradients(const Harness& harness) {
  return std::ranges::any_of(harness.constraints, &Constraint::has_gradients);
}

void AddParts(const SearchContext& context, Mutators& mutators) {
  if (context.tuning.mutators.empty()) AddEditMutator(context, mutators);
  if (!HasGradients(context.harness)) return AddRandomMutator(context, mutators);
  const std::vector<std::string>& chosen = context.tuning.mutators;
  for (const auto& [name, add] : kParts) {
    if (chosen.empty() || std::ranges::count(chosen, name) > 0) add(context, mutators);
  }
}

struct Strategy {
  const char* name;
  Adder add;
  void (*check)(const Tuning&, const Harness&) = nullptr;
};

constexpr Strategy kStrategies[] = {
    {"auto", AddParts},
    {"random", AddRandomMutator},
    {"deepxplore", AddDeepXplore, CheckDeepXplore},
    {"one-maxplore", AddOneMaXplore, CheckMaXplore},
    {"topk-maxplore", AddTopkMaXplore, CheckMaXplore},
    {"multi-topk-maxplore", AddMultiTopkMaXplore, CheckMaXplore},
    {"tensorfuzz", AddTensorFuzz},
    {"concolic", AddConcolic, CheckConcolic},
    {"tree", AddTreeSearch},
};

const Strategy& Find(const std::string& name) {
  return *std::ranges::find(kStrategies, name, &Strategy::name);
}

}  // namespace

std::vector<std::string> StrategyNames() {
  const auto names = kStrategies | std::views::transform(&Strategy::name);
  return {names.begin(), names.end()};
}

std::vector<std::string> MutatorNames() {
  const auto names = kParts | std::views::keys;
  return {names.begin(), names.end()};
}

void CheckStrategy(const std::string& name, const Tuning& tuning, const Harness& harness) {
  const bool plain = name == "auto" || name == "random";
  if (!tuning.mutators.empty() && name != "auto")
    throw InputError("-mutators is for -strategy=auto.");
  if (plain &&
      (tuning.lambda1 || tuning.lambda2 || tuning.step || tuning.steps > 0 || tuning.cycles > 0 ||
       !tuning.target_model.empty() || !tuning.target_layer.empty())) {
    throw InputError(
        "-strategy={} sets its own steps and targets. Name a published method, such as "
        "-strategy=deepxplore.",
        name);
  }
  const bool leaves_out_random =
      name == "auto"
          ? !tuning.mutators.empty() && std::ranges::count(tuning.mutators, "random") == 0
          : Find(name).check != nullptr;
  if (leaves_out_random && !HasGradients(harness)) {
    throw InputError("{} needs gradients, and the constraint `{}` has none. Leave the flag out.",
                     name == "auto" ? "this choice of -mutators" : "-strategy=" + name,
                     harness.constraints[0]->name());
  }
  try {
    if (const auto check = Find(name).check) check(tuning, harness);
  } catch (const InputError& error) {
    throw InputError("-strategy={} {}", name, error.what());
  }
}

Mutators MakeMutators(const std::string& name, const SearchContext& context) {
  Mutators mutators;
  Find(name).add(context, mutators);
  return mutators;
}

}  // namespace dxp::inline mutators
