#include "harnesses/domains/recorded_region.h"

#include "harnesses/domains/named_domain.h"
#include "harnesses/domains/tokens.h"

namespace dxp {
namespace {

std::unique_ptr<Constraint> RecordedConstraint(HarnessSpec spec, Space space, const Path& file,
                                               const Input& input) {
  const Rule& rule = input.origin.rule;
  spec.constraints = {rule.constraint};
  spec.bounds = rule.bounds;
  if (space.codec) {
    if (space.kind == InputKind::kSet) spec.input.addable = {"*"};
    NamedDomain domain = LoadNamedDomain(spec, {.paths = {file}}, {}).value();
    return domain.constrain ? domain.constrain({}) : std::move(domain.constraints.at(0));
  }
  // A tensor's range came from all the seeds, of which the artifact has only one.
  for (const Values* values : {&input.values, &input.origin.root->values}) {
    space.low = std::min(space.low, std::ranges::min(*values));
    space.high = std::max(space.high, std::ranges::max(*values));
    space.whole &= std::ranges::all_of(*values, [](float x) { return x == std::floor(x); });
  }
  const auto bound = rule.bounds.find(rule.constraint);
  return MakeConstraint(rule.constraint, space,
                        bound == rule.bounds.end() ? std::optional<double>() : bound->second);
}

}  // namespace

std::unique_ptr<Region> RecordedRegion(const Harness& harness, HarnessSpec spec, const Path& file,
                                       const Input& input) {
  const Rule& rule = input.origin.rule;
  std::unique_ptr<Region> region = harness.RegionOf(input);
  if (region && region->origin().rule.bounds == rule.bounds) return region;
  try {
    // Ids that a stored artifact moved as numbers can go back to the seed's, but nowhere between.
    const bool swaps =
        rule.constraint == kTokens ||
        (rule.constraint == "linf" && TakesTokens(harness.consumers, harness.space) &&
         !HasFractions(input.values));
    region = swaps ? RegionOfSwaps(input, harness.space)
                   : RecordedConstraint(std::move(spec), harness.space, file, input)
                         ->Open(input.origin.root, rule.parameters);
  } catch (const InputError& error) {
    throw InputError("{} was found under {}, but {}", file.string(), rule.constraint, error.what());
  }
  if (region && region->Contains(input.values)) return region;
  throw InputError("{} breaks the rule {} that it records, so it was changed after it was found.",
                   file.string(), rule.constraint);
}

}  // namespace dxp
