#pragma once

// Finds the parts of an input on which a finding depends. It needs no look inside the models.

#include "fuzzer/analysis/blame.h"

namespace dxp::analysis {

// Puts each part back as the seed has it; in an untouched image or tensor, flattens it. Names the
// few parts that end the finding, in a sentence. Empty if there is nothing to say.
std::string PartsThatMatter(const Harness& harness, const Input& input, const Observation& judged);

}  // namespace dxp::analysis
