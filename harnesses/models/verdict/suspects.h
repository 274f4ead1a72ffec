// Values beyond any that the seeds give show where two graphs part. That proves nothing yet, since
// no input need reach them, but it tells the search where to go.
#pragma once

#include "harnesses/models/verdict/sites.h"

namespace dxp::verdict {

// As TwinCheck::climbs. Also sets the limits of the sites. `seed` is the subjects' own, as one row.
std::vector<Climb> FindClimbs(Sites& sites, const at::Tensor& seed);

}  // namespace dxp::verdict
