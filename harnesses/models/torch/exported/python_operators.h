// Operators of exported graphs that PyTorch implements in Python, and LibTorch therefore lacks.
#pragma once

#include "harnesses/models/torch/operator.h"

namespace dxp::pytorch {

// Arithmetic on sizes, by its target in the archive: "_operator.mul", "torch.sym_max".
std::optional<Operator> FindSizeOperator(const std::string& target);

// The quantisation of torch.export, such as "quantized_decomposed::quantize_per_tensor". Whole
// numbers are carried as floats, and gradients pass straight through the rounding.
std::optional<Operator> FindQuantisationOperator(const std::string& name);

}  // namespace dxp::pytorch
