#pragma once

#include <string>
#include <vector>

#include "harnesses/inspect.h"

namespace dxp::inline harness_file {

// A commented harness file for these models that changes nothing until it is edited. Paths are
// written relative to `folder`.
std::string HarnessTemplate(const HarnessSpec& spec, const std::vector<Inspection>& models,
                            const Path& folder);

}  // namespace dxp::inline harness_file
