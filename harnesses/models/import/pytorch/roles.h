// What PyTorch's operators mean to the search for layers.
#pragma once

#include "harnesses/models/graph/graph.h"
#include "harnesses/models/import/pytorch/operator.h"

namespace dxp::pytorch {

// Both take the arguments of one real call.
Role RoleOf(const Operator& op, const Stack& arguments);
Primitive PrimitiveOf(const Operator& op, const Stack& arguments, const c10::IValue& result);

// Whether the result tells only of the argument's shape, type or place, not of its values.
bool IgnoresValues(const Operator& op);

// Whether a graph with this operator rounds its inner values.
bool Quantises(const Operator& op);

}  // namespace dxp::pytorch
