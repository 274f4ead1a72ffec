#pragma once

#include <functional>
#include <span>

#include "corpus/base/space.h"

namespace dxp {

// Changes one model's copy of an input in place. `model` is its place in --models, from 0. The
// values are in the input's own units, and the model's usual scaling follows.
using Preprocess = std::function<void(size_t model, const Space& space, std::span<float> values)>;

}  // namespace dxp
