#pragma once

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {

// A branch or a loop's body, which its node's kernel runs. Whatever it reads from outside, its own
// weights included, becomes a further input of that node, so the graph's passes see every use.
class Subgraph {
 public:
  // Lowers the node's attribute `name`, whose inputs have these types. Adds to `op.inputs`.
  Subgraph(Op& op, const std::string& name, const std::vector<Type>& input_types);

  // `call` is the node's own.
  Results Run(const Call& call, const Results& inputs) const;

  const std::vector<Type>& output_types() const { return output_types_; }

 private:
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
  std::vector<Type> output_types_;
  std::map<ValueId, size_t> captures_;  // To their place among the node's inputs.
};

// The body in a node's attribute.
const Body& BodyOf(const Op& op, const std::string& name);

}  // namespace dxp::onnx
