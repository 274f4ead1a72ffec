#pragma once

#include "corpus/base/json.h"
#include "fuzzer/analysis/review.h"

namespace dxp {

// All that the page's script shows. Only that script reads it, so it may change with it.
Json PageData(const Review& review);

}  // namespace dxp
