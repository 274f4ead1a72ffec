// Turns one call of a PyTorch operator into a node of our graph.
#pragma once

#include "harnesses/models/import/pytorch/operator.h"
#include "harnesses/models/import/pytorch/symbol.h"

namespace dxp::pytorch {

struct LoweredCall {
  Node node;                      // Without its name, inputs and outputs.
  std::vector<SymbolPtr> inputs;  // The symbols among the arguments; the rest is in the kernel.
  Stack results;                  // For the example input. The node's outputs are their leaves.
};

// Runs the call once. The node's kernel changes none of its inputs: for an in-place operator, its
// first output is what the first argument would become.
LoweredCall LowerCall(const Operator& op, const Stack& arguments);

// A node from a tensor and new values for a view of it to the tensor with those written in. Its
// inputs are those of the view, and then the new values.
Node WriteThrough(const View& view);

}  // namespace dxp::pytorch
