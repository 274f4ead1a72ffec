// The nodes of TorchScript that only move values about: constants, containers and objects. They
// are done while a model is recorded, and leave nothing in the graph.
#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include "harnesses/models/import/pytorch/recorder.h"

namespace dxp::pytorch {

// Replaces the node's symbolic arguments with its results. Returns false for any other node.
bool RunStructure(const torch::jit::Node& node, Recorder& recorder, Stack& stack);

// The value of a number that decides the course of the program. Throws Unsupported if another
// input of the same shape could change it.
c10::IValue Settle(const c10::IValue& value);

}  // namespace dxp::pytorch
