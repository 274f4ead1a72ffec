#pragma once

#include "fuzzer/review/review.h"

namespace dxp {

// A review for when the models are not at hand. It takes the logs' word for every finding, and has
// a bucket in place of each cause. Throws an InputError, also if no campaign wrote to the prefix.
Review ReviewFromLogs(const std::string& prefix);

}  // namespace dxp
