// torch.export keeps a `with torch.autocast(...)` block as a graph without casts. They are left to
// LibTorch's dispatcher, for which autocast must be on while each of the block's operators runs.
#pragma once

#include "harnesses/models/torch/exported/json_values.h"

namespace dxp::pytorch {

struct Autocast {
  at::ScalarType type = at::kBFloat16;
  bool for_cpu = true;
};

// What holds inside a block, from the inputs of its node and what holds around it. A block for
// another device than its tensors' changes nothing, as in PyTorch.
std::optional<Autocast> ReadAutocast(const Json& inputs, const std::optional<Autocast>& around);

// The operator of `node`, a node of `graph`, as it runs inside such a block.
Operator UnderAutocast(Operator op, const Autocast& autocast, const Json& node, const Json& graph);

}  // namespace dxp::pytorch
