#include "harnesses/domains/choice.h"

#include "harnesses/domains/tokens.h"

namespace dxp {

std::vector<std::unique_ptr<Constraint>> ChooseConstraints(const HarnessSpec& spec,
                                                           const std::vector<Consumer>& consumers,
                                                           const LoadedSeeds& seeds,
                                                           const Messages& messages) {
  const bool tokens = TakesTokens(consumers, seeds.space);
  std::vector<std::string> names = spec.constraints;
  if (tokens && std::erase(names, "linf") > 0) {
    messages.warning(
        "linf has no effect, since the input holds token ids, which are swapped and never moved. "
        "-tokens=N bounds the swaps.");
  }
  if (names.empty()) names.emplace_back(tokens ? kTokens : "linf");
  std::vector<std::unique_ptr<Constraint>> constraints;
  for (const std::string& name : names) {
    const auto found = spec.bounds.find(name);
    const auto bound = found == spec.bounds.end() ? std::optional<double>() : found->second;
    constraints.push_back(name == kTokens ? MakeTokens(seeds.space, bound, seeds.samples)
                                          : MakeConstraint(name, seeds.space, bound));
  }
  return constraints;
}

}  // namespace dxp
