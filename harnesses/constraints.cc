#include "harnesses/constraints.h"

#include "harnesses/domains/built_in.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/domains/set/set_domain.h"
#include "harnesses/domains/table/table_domain.h"
#include "harnesses/domains/tokens.h"
#include "harnesses/models/api/input_fit.h"

namespace dxp::inline harnesses {
namespace {

// Columns of categories have a table each, and an id of a long table lies outside a short one.
bool PlacesHaveOwnTables(const Harness& harness, const Probes& probes, const ProbeRunner& run) {
  if (!probes.noise) return true;
  bool fails = false;
  const Values largest(harness.space.size(), harness.space.high);
  run([&] { fails = !harness.models[0]->Confirm(largest).error.empty(); });
  return fails;
}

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

std::vector<std::string> NamedConstraints() { return {"columns", "protected", "add"}; }

std::vector<std::string> NamedBounds() { return {"max_change", "max_total_change", "max_added"}; }

void CheckWidth(const Consumer& consumer, const Space& space, const std::string& features) {
  if (consumer.Takes(space.kind, space.shape)) return;
  throw InputError("{} describes {} values, but {} takes {}.{}", features, space.size(),
                   consumer.spec.path, DescribeOneInput(consumer.port),
                   space.kind == InputKind::kSet
                       ? " In a set's list every line is a name, also a title or a header."
                       : "");
}

std::optional<NamedDomain> LoadNamedDomain(const HarnessSpec& spec, const SeedSources& sources,
                                           const Messages& messages) {
  if (IsTable(spec.input, sources)) return LoadTableDomain(spec, sources, messages);
  if (spec.input.kind == "set" || !spec.input.features.empty())
    return LoadSetDomain(spec, messages);
  for (const std::string& name : NamedConstraints()) {
    if (std::ranges::count(spec.constraints, name) > 0)
      throw InputError("the constraint `{}` needs -features=FILE.", name);
  }
  for (const std::string& name : NamedBounds()) {
    if (spec.bounds.contains(name))
      messages.warning(fmt::format("-{} has no effect without -features.", name));
  }
  return std::nullopt;
}

}  // namespace dxp::inline harnesses
