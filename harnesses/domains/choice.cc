#include "harnesses/domains/choice.h"

#include "harnesses/domains/built_in.h"
#include "harnesses/domains/tokens.h"

namespace dxp {
namespace {

// Columns of categories have a table each, and an id of a long table lies outside a short one.
bool PlacesHaveOwnTables(const Harness& harness, const Probes& probes, const ProbeRunner& run) {
  if (!probes.noise) return true;
  bool fails = false;
  const Values largest(harness.space.size(), harness.space.high);
  run([&] { fails = !harness.models[0]->Confirm(largest).error.empty(); });
  return fails;
}

}  // namespace

std::vector<std::unique_ptr<Constraint>> ChooseConstraints(const HarnessSpec& spec,
                                                           const Harness& harness,
                                                           const std::vector<Sample>& samples,
                                                           const Probes& probes,
                                                           const LoadOptions& options) {
  const Space& space = harness.space;
  const bool has_ids = TakesTokens(harness.consumers, space);
  const bool only_ids = has_ids && std::ranges::none_of(samples, HasFractions, &Sample::values);
  std::vector<std::string> names = spec.constraints;
  if (only_ids && std::erase(names, "linf") > 0) {
    options.messages.warning(
        "linf has no effect, since the input holds token ids, which are swapped and never moved. "
        "-tokens=N bounds the swaps.");
  }
  if (names.empty()) names.emplace_back(only_ids ? kTokens : "linf");
  std::vector<std::unique_ptr<Constraint>> constraints;
  for (const std::string& name : names) {
    const auto found = spec.bounds.find(name);
    const auto bound = found == spec.bounds.end() ? std::optional<double>() : found->second;
    if (name == kTokens) {
      constraints.push_back(MakeTokens(space, bound, samples,
                                       PlacesHaveOwnTables(harness, probes, options.probing.run)));
    } else {
      constraints.push_back(has_ids && name == "linf" ? MakeLinfOfFractions(space, bound)
                                                      : MakeConstraint(name, space, bound));
    }
  }
  return constraints;
}

}  // namespace dxp
