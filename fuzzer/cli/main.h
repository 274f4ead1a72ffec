// The two programs, for a main function or a libFuzzer target of your own to call.
#pragma once

#include "fuzzer/libfuzzer/preprocess.h"

namespace dxp::inline cli {

// The whole program: parses the command line, runs it, and returns the exit code.
int Main(int argc, char** argv);

// Call it from LLVMFuzzerInitialize, with that function's arguments. It loads the models and seeds,
// and leaves libFuzzer its own flags. The library defines the other entry points. `preprocess` runs
// only inside LLVMFuzzerTestOneInput, so that libFuzzer blames the right input for a crash in it.
int InitializeLibFuzzer(int* argc, char*** argv, const Preprocess& preprocess = {});

}  // namespace dxp::inline cli
