#pragma once

#include "harnesses/harness.h"

namespace dxp {

// The region that an artifact was found in, by the constraint and bounds that it records, whatever
// the harness allows today. Throws an InputError that names the file.
std::unique_ptr<Region> RecordedRegion(const Harness& harness, HarnessSpec spec, const Path& file,
                                       const Input& input);

}  // namespace dxp
