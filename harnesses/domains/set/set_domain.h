#pragma once

#include "harnesses/domains/named_domain.h"

namespace dxp::inline domains {

// Sparse sets of named features, to which features are only added. Throws an InputError.
NamedDomain LoadSetDomain(const HarnessSpec& spec, const Messages& messages);

}  // namespace dxp::inline domains
