#pragma once

#include <ATen/core/Tensor.h>

#include <map>

#include "harnesses/models/import/pytorch/archive.h"

namespace dxp::pytorch {

// The parameters, buffers and constants of the archive's program `model`, by name.
std::map<std::string, at::Tensor> ReadWeights(const Archive& archive, const std::string& model);

}  // namespace dxp::pytorch
