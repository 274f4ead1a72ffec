#pragma once

#include <torch/csrc/jit/api/module.h>

#include "harnesses/models/import/pytorch/archive.h"

namespace dxp::pytorch {

// Loads TorchScript onto the CPU with LibTorch's loader, which runs no Python. From the first call
// on, no TorchScript in this process can name a forbidden operator.
torch::jit::Module LoadScript(const Archive& archive, std::string_view bytes);

// The arguments that a module was traced with, as tensors without data; none if it was scripted.
std::vector<c10::IValue> TracedInputs(const Archive& archive, std::string_view bytes);

// The cause in a message of the TorchScript compiler or interpreter, without the stack trace.
std::string ScriptCause(std::string_view message);

}  // namespace dxp::pytorch
