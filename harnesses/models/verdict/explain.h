// Says where and why a site fails on one input.
#pragma once

#include "harnesses/models/verdict/sites.h"

namespace dxp::verdict {

// `ordinary` says that the input is an untouched seed. Layers of other sizes that differ even there
// belong to another model.
Fault ExplainSite(const Sites& sites, const Site& site, Walk& walk, bool ordinary);

}  // namespace dxp::verdict
