#pragma once

#include <span>

#include "coverage/bitmap.h"

namespace dxp::libfuzzer {

// Shows libFuzzer the features of the input that it is running, as its extra counters. Even with no
// features the input marks one, since libFuzzer needs something in its corpus.
void ShowFeatures(std::span<const Feature> features);

}  // namespace dxp::libfuzzer
