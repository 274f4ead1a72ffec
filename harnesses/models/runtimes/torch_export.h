// torch.export archives (.pt2): a JSON graph of ATen calls, and raw weights. LibTorch cannot run
// them, so the runtime is our own loop over its dispatcher.
#pragma once

#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/import/pytorch/archive.h"

namespace dxp::inline runtimes {

ImportedModel ImportExported(const ModelSpec& spec, const pytorch::Archive& archive);

}  // namespace dxp::inline runtimes
