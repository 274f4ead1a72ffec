#pragma once

#include <vector>

#include "harnesses/models/graph/graph.h"

namespace dxp::inline graph {

// Values by their id. Those that were not asked for may be None.
using Trace = std::vector<c10::IValue>;

// Runs one node. A failure becomes an Unsupported that names it, with the cause nested inside.
std::vector<c10::IValue> RunNode(const Node& node, const Call& call);

// Runs a graph and returns every value.
Trace RunAll(const Graph& graph, const at::Tensor& input, int64_t widen = 1);

// Runs a graph and returns the values in `wanted`. Others are freed after their last use.
Trace RunFor(const Graph& graph, const std::vector<ValueId>& wanted, const at::Tensor& input,
             int64_t widen);

// As RunAll, but large values that are not `wanted` are OnlyShape.
Trace RunForShapes(Graph graph, const std::vector<ValueId>& wanted, const at::Tensor& input);
// For a large tensor of floats, zeros of its shape that take no memory. Else the value itself.
c10::IValue OnlyShape(const c10::IValue& value);

// The node in which a value's NaN or Inf arises, or null if it has none.
const Node* TraceNonFinite(const Graph& graph, const Trace& trace, ValueId value);

}  // namespace dxp::inline graph
