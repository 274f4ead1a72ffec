// `cmd:PROGRAM`: any runtime, as a black box. docs/models.md states the protocol.
#pragma once

#include "harnesses/models/graph/runtime.h"

namespace dxp::inline runtimes {

bool IsCommand(const ModelSpec& spec);

// Starts the program, which tells its input's shape and type.
ImportedModel ImportCommand(const ModelSpec& spec);

}  // namespace dxp::inline runtimes
