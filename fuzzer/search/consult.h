#pragma once

#include "fuzzer/search/costs.h"

namespace dxp {

// How a question for scores or a slope is answered, and at what price.
Costs::Way WayOf(const Question& question, const Costs& costs);

// Answers questions of one kind, kScore or kSlope, about one model in one pass.
std::vector<Answer> Consult(const Harness& harness, const Costs& costs,
                            const std::vector<const Question*>& questions);

}  // namespace dxp
