#pragma once

// The public API for a libFuzzer target of your own. See docs/libfuzzer.md.

#include <functional>
#include <span>

#include "corpus/base/space.h"

namespace dxp {

// Changes one model's copy of an input in place. `model` is its place in --models, from 0. The
// values are in the input's own units, and the model's usual scaling follows.
using Preprocess = std::function<void(size_t model, const Space& space, std::span<float> values)>;

// Call it from LLVMFuzzerInitialize, with that function's arguments. It loads the models and seeds,
// and leaves libFuzzer its own flags. The library defines the other entry points. `preprocess` runs
// only inside LLVMFuzzerTestOneInput, so that libFuzzer blames the right input for a crash in it.
int InitializeLibFuzzer(int* argc, char*** argv, const Preprocess& preprocess = {});

}  // namespace dxp
