#include "harnesses/domains/named_domain.h"

#include "harnesses/domains/set/set_domain.h"
#include "harnesses/domains/table/table_domain.h"
#include "harnesses/models/input_fit.h"

namespace dxp {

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

}  // namespace dxp
