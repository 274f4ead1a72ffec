#pragma once

#include "fuzzer/review/make_review.h"

namespace dxp {

// Adds findings that end the process, from their log lines, as the first causes. They are not run.
void AddFatalCauses(const Options& options, const std::vector<Logged>& fatal, Review& review);

}  // namespace dxp
