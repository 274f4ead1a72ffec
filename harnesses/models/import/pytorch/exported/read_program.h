#pragma once

#include "harnesses/models/import/pytorch/exported/json_values.h"

namespace dxp::pytorch {

// Reads the "graph_module" of an archive. Throws if it is malformed, or uses an operator that is
// forbidden or that LibTorch lacks.
Program ReadProgram(const Json& graph_module);

}  // namespace dxp::pytorch
