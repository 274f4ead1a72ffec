// The table of runtimes. A new runtime is one file in this folder and one row in runtimes.cc, or
// one function in python/dxp_fuzz/runtimes/.
#pragma once

#include "harnesses/models/graph/runtime.h"

namespace dxp::inline runtimes {

// Opens a model in the first runtime that takes it. A file's format is told by its content.
ImportedModel ImportModel(const ModelSpec& spec);

}  // namespace dxp::inline runtimes
