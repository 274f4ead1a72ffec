#pragma once

#include "fuzzer/analysis/review.h"

namespace dxp::output {

// All that the page's script shows. Only that script reads it, so it may change with it.
Json PageData(const analysis::Review& review);

}  // namespace dxp::output
