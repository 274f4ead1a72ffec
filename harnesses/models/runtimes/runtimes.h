#pragma once

#include <string_view>

#include "harnesses/models/graph/runtime.h"

namespace dxp {

// Imports a torch.export archive or TorchScript, and refuses any other zip archive with advice.
// The model has no graph until LowerPyTorch has run.
ImportedModel ImportPyTorch(const ModelSpec& spec, std::string_view bytes);

// Gives a PyTorch model its graph, or the reason why it is a black box, by running it on `example`.
// It leaves other models alone.
void LowerPyTorch(ImportedModel& model, const ModelSpec& spec, const Space& space,
                  const Values& example);

}  // namespace dxp
