// Lowers a file's nodes to our graph, one by one. What does not depend on the input is computed
// at once, so that an operator can see its weights, axes and shapes while it is lowered.
#pragma once

#include <unordered_map>

#include "harnesses/models/import/onnx/operators/operator.h"

namespace dxp::onnx {

// The names that a body can see.
struct Scope {
  const Scope* outer = nullptr;  // Around a branch or a loop's body.
  Attributes arguments;          // Of the function call that it is in.
  std::string caller;            // That call's name.
  std::unordered_map<std::string, Operand> values;

  Scope Inner() const { return {this, arguments, caller}; }
  Operand Find(const std::string& name) const;
};

// Its methods throw Unsupported for what we lack, and BadFile for what is beyond the limits.
class Builder {
 public:
  explicit Builder(const File& file) : file_(file) {}

  Graph& graph() { return graph_; }

  Operand Variable(Type type) { return {graph_.AddValue(), type}; }
  Operand Constant(const Literal& literal);
  at::Tensor Known(Operand operand) const;

  // Lowers what the values in `wanted` need. `scope` holds the body's inputs.
  Operands Lower(const Body& body, Scope& scope, const Names& wanted);

  // Adds an operator of the newest opset, and returns its first output.
  Operand Emit(const std::string& name, const std::string& op, const Operands& inputs,
               const Attributes& attributes = {});

  // The same for an operator with several outputs.
  Operands EmitAll(const std::string& name, const std::string& op, const Operands& inputs,
                   const Attributes& attributes, size_t outputs);

  // Adds a node whose kernel is set, and returns its outputs.
  Operands Add(Node node, const Operands& inputs, const std::vector<Type>& types);

  // For an input of strings: its one-hot form, and the categories on the last axis of that.
  std::map<ValueId, std::pair<Operand, Names>> one_hots;

 private:
  Operands Lower(const FileNode& from, const Operands& inputs, const Scope& scope);
  Operands Inline(const Body& function, const FileNode& call, const Operands& inputs);
  void Fold(const Node& node);

  const File& file_;
  Graph graph_;
  int64_t grown_ = 0;  // How many more values the folded nodes gave than they took.
};

}  // namespace dxp::onnx
