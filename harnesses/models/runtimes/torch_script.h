// TorchScript, traced or scripted. Its runtime is LibTorch's interpreter on the untouched module.
#pragma once

#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/import/pytorch/archive.h"

namespace dxp::inline runtimes {

ImportedModel ImportScript(const ModelSpec& spec, const pytorch::Archive& archive,
                           std::string_view bytes);

}  // namespace dxp::inline runtimes
