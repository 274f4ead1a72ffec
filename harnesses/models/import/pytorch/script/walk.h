#pragma once

#include <torch/csrc/jit/api/module.h>

#include "harnesses/models/import/pytorch/recorder.h"

namespace dxp::pytorch {

// Steps through a module's forward with symbolic arguments, and returns its symbolic result.
c10::IValue RecordForward(const torch::jit::Module& module, Recorder& recorder, Stack arguments);

}  // namespace dxp::pytorch
