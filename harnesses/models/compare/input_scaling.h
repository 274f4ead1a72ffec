// Finds a scaler inside a model: what it does to each input value before its first dense layer or
// convolution. The graph is run, not read, so it does not matter which operators spell the scaler.
#pragma once

#include <optional>

#include "harnesses/models/api/model.h"

namespace dxp::inline compare {

// The first layer gets `gain * value + offset`.
struct Scaling {
  double gain = 1;
  double offset = 0;
};

// `place` counts the values of the model's own input, after preprocessing, and `step` is a change
// of that value which is large enough to outlast rounding. Nothing for a black box, or unless the
// value reaches such a layer by itself and linearly.
std::optional<Scaling> FindInputScaling(const Model& model, std::span<const float> probe,
                                        int64_t place, double step);

}  // namespace dxp::inline compare
