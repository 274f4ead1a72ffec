// An ONNX operator is a function that reads a node once, and either gives its kernel or restates
// it in other operators. Each file in operators/ holds a family and its table.
#pragma once

#include <span>

#include "harnesses/models/graph/graph.h"
#include "harnesses/models/import/onnx/file/onnx_file.h"

namespace dxp::onnx {

class Builder;
struct Scope;

// A value of our graph, with the type that the file gives it.
struct Operand {
  ValueId id = kNoValue;
  Type type = Type::kUndefined;

  bool given() const { return id != kNoValue; }
};
using Operands = std::vector<Operand>;
using Results = std::vector<c10::IValue>;

// The numbers in a tensor.
Shape ToInts(const at::Tensor& tensor);
std::vector<double> ToReals(const at::Tensor& tensor);

// An axis from 0, given one that may count from the end.
inline int64_t Axis(int64_t axis, int64_t rank) { return c10::maybe_wrap_dim(axis, rank); }

// What a kernel is called with.
struct Inputs {
  const Call& call;

  bool Has(size_t i) const { return i < call.inputs.size() && !call.inputs[i].isNone(); }

  // Undefined for an input that is left out.
  at::Tensor operator[](size_t i) const {
    return Has(i) ? call.inputs[i].toTensor() : at::Tensor();
  }

  // For a list that old opsets give as an attribute and new ones as an input.
  Shape Ints(size_t i, const Shape& fallback = {}) const {
    return Has(i) ? ToInts((*this)[i]) : fallback;
  }
  int64_t Int(size_t i, int64_t fallback = 0) const { return Ints(i, {fallback}).at(0); }

  // Indices for `data`, on its device.
  at::Tensor Indices(size_t i, const at::Tensor& data) const {
    return (*this)[i].to(data.device(), at::kLong);
  }

  // All inputs on one device. Shapes stay on the host until they meet data.
  std::vector<at::Tensor> Together() const;
};

// A node on its way into our graph.
struct Op : Attributes {
  Builder& builder;
  const Scope& scope;
  int opset;
  Operands inputs;
  Node node;  // Comes with its name and role. Takes the kernel, and the primitive if it has one.
  std::vector<Type> types;  // Of the outputs; that of input 0 unless changed.
  Operands results;         // Instead of a kernel, where the node is restated.

  Operand input(size_t i) const { return i < inputs.size() ? inputs[i] : Operand(); }

  // An input's value if it is known by now, else undefined.
  at::Tensor Known(size_t i) const;

  // Sets the kernel, from a function of Inputs that returns a tensor or Results.
  template <typename Function>
  void Compute(const Function& function) {
    node.kernel = [function](const Call& call) {
      if constexpr (std::is_same_v<std::invoke_result_t<Function, Inputs>, Results>) {
        return function(Inputs{call});
      } else {
        return Results{function(Inputs{call})};
      }
    };
  }

  // Adds another operator of the newest opset under this node's name, and returns its output.
  Operand Emit(const std::string& op, const Operands& operands,
               const Attributes& attributes = {}) const;
  Operand Constant(const at::Tensor& tensor, Type type = Type::kFloat) const;

  // Says that an input holds quantised weights, if it is a constant.
  void MarkQuantized(size_t i) const;

  // Gives up on a form of this operator.
  [[noreturn]] void Lack(std::string_view form) const;
};

struct Operator {
  std::string_view name;  // As FileNode::op.
  Role role;
  void (*lower)(Op& op);
};

// Null if we lack it.
const Operator* FindOperator(std::string_view name);

// The operators that we have, sorted, with their domain where they have one.
std::vector<std::string> OperatorNames();

}  // namespace dxp::onnx
