// A model that was exported for one input has that batch size written into its reshapes, its class
// token and its initial states. Comparing a call with the one that was recorded for one input shows
// where the batch lies, and so what to widen. The result is a guess, which ChooseBatching checks.
#pragma once

#include "corpus/space.h"
#include "harnesses/models/torch/operator.h"

namespace dxp::pytorch {

// Adapts the arguments of a call to a batch of `rows`.
using Widener = std::function<void(Stack& arguments, int64_t rows)>;

// Takes one real call for one input. Empty if the operator holds no shape.
Widener MakeWidener(const Operator& op, const Stack& arguments, const c10::IValue& result);

}  // namespace dxp::pytorch
