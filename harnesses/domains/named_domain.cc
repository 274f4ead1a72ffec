#include "harnesses/domains/named_domain.h"

namespace dxp {

std::optional<NamedDomain> LoadNamedDomain(const HarnessSpec& spec, const SeedSources& /*sources*/,
                                           const Messages& /*messages*/) {
  if (spec.input.features.empty()) return std::nullopt;
  throw InputError("{} is no features file that this version reads.", spec.input.features);
}

}  // namespace dxp
