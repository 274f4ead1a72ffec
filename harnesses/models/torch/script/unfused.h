// A transformer that was traced under no_grad holds fused kernels, which have no gradient and hide
// their layers. They are recorded as the operators that they stand for.
#pragma once

#include <ATen/core/function.h>
#include <ATen/core/symbol.h>

namespace dxp::pytorch {

// A TorchScript function with the operator's arguments and results, or null.
torch::jit::Function* FindUnfused(c10::Symbol op);

}  // namespace dxp::pytorch
