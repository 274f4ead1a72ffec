// An ONNX operator is a function that reads a node's attributes once and returns its kernel.
// Each file in operators/ holds a family and its table.
#pragma once

#include <span>

#include "harnesses/models/graph/graph.h"
#include "harnesses/models/onnx/onnx_file.h"

namespace dxp::onnx {

// A call's inputs as tensors. One that is left out is undefined.
class Inputs {
 public:
  explicit Inputs(const Call& call) : call_(call) {}

  at::Tensor operator[](size_t index) const {
    const bool given = index < call_.inputs.size() && !call_.inputs[index].isNone();
    return given ? call_.inputs[index].toTensor() : at::Tensor();
  }

 private:
  const Call& call_;
};

// The kernel of an operator with one output.
template <typename Function>
Kernel Single(Function function) {
  return [function](const Call& call) { return std::vector<c10::IValue>{function(Inputs(call))}; };
}

struct Operator {
  std::string_view name;  // With its domain, if it has one: "com.microsoft.QLinearAdd".
  Role role;
  // Sets the node's kernel, and its primitive if it has one. Throws Unsupported.
  void (*lower)(const FileNode& from, Node& node);
};

std::span<const Operator> ArithmeticOperators();
std::span<const Operator> LayerOperators();
std::span<const Operator> ShapeOperators();

// Null if we lack it.
const Operator* FindOperator(std::string_view name);

}  // namespace dxp::onnx
