// A model with an int8 or uint8 input takes whole numbers that stand for real values. Preprocessing
// usually gives the real values, as it does for a float model. But pixels, seeds that were saved
// quantised, and a harness file that spells out the quantisation give the whole numbers themselves.
#pragma once

#include "harnesses/seeds/sample.h"

namespace dxp::inline harnesses {

// Whether the preprocessed values of `model`, which is one of `all`, are still to be quantised with
// the scale and zero point of its file.
bool NeedsQuantizing(const Consumer& model, const std::vector<Consumer>& all, const Space& space);

}  // namespace dxp::inline harnesses
