#pragma once

#include "fuzzer/dxp_libfuzzer.h"
#include "harnesses/harness.h"

namespace dxp::libfuzzer {

// Puts the user's code before every model, for as long as `active` is true. That flag must outlive
// the harness. Throws an InputError for sets, whose values are places and not amounts.
void AddPreprocessing(const Preprocess& preprocess, const bool& active, Harness& harness);

}  // namespace dxp::libfuzzer
