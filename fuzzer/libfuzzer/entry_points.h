// The functions that libFuzzer calls.
#pragma once

#include "fuzzer/libfuzzer/session.h"

namespace dxp::libfuzzer {

// Loads the models and seeds for them. Returns the command line that libFuzzer should read, unless
// that stays as it is. Throws an InputError.
std::optional<std::vector<std::string>> Start(Arguments arguments, const Preprocess& preprocess);

}  // namespace dxp::libfuzzer
