#include "mutators/strategy.h"

#include <map>

namespace dxp {
namespace {

using Adder = void (*)(const Scene&, Mutators&);

const std::map<std::string, std::vector<Adder>>& Strategies() {
  static const std::map<std::string, std::vector<Adder>> kStrategies = {
      {"auto",
       {AddMarginMutators, AddExploreMutator, AddPressureMutator, AddNeuronMutator, AddRangeMutator,
        AddRandomMutator}},
      {"random", {AddRandomMutator}},
  };
  return kStrategies;
}

}  // namespace

std::vector<std::string> StrategyNames() {
  std::vector<std::string> names;
  for (const auto& [name, adders] : Strategies()) names.push_back(name);
  return names;
}

Mutators MakeMutators(const std::string& name, const Scene& scene) {
  Mutators mutators;
  for (const Adder add : Strategies().at(name)) add(scene, mutators);
  return mutators;
}

}  // namespace dxp
