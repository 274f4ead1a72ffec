#pragma once

// A bucket in place of a cause, where there are only logs.

#include "fuzzer/review/review.h"

namespace dxp {

// Words for the bucket whose worst finding is `one`, with these `fields` in the log.
Cause BucketOf(const Case& one, const Json& fields, const Review& review);

// Sets `seeds` and `distance` from its cases.
void SumUp(Cause& bucket, const Review& review);

}  // namespace dxp
