// An operator of PyTorch, called through its boxed interface.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace dxp::pytorch {

using Stack = std::vector<c10::IValue>;

struct Operator {
  std::string name;                             // "aten::relu_"
  const c10::FunctionSchema* schema = nullptr;  // Null for those that we implement ourselves.
  std::function<void(Stack&)> run;              // Replaces the arguments with the results.
  bool random = false;
  bool shaped_by_values = false;  // Whether the result's shape depends on the arguments' values.

  // The name without its namespace and the underscore of the in-place form: "relu".
  std::string Stem() const;

  bool Writes(size_t argument) const;

  // The position of the argument of this name.
  std::optional<size_t> Find(const std::string& argument) const;
};

// Looks an operator up in the dispatcher.
std::optional<Operator> FindOperator(const std::string& name, const std::string& overload);

// Whether a model has no business with an operator: it reaches files, the network, the terminal
// or the state of the process, or skips the bounds checks.
bool IsForbidden(std::string_view name);

// The most values that one tensor may hold.
inline constexpr int64_t kMaxTensorValues = int64_t{1} << 30;

// Whether a tensor of this shape is within the limit. Negative sizes count as 1.
bool IsSaneShape(c10::IntArrayRef sizes);

// Whether all that a tensor refers to lies within its storage.
bool LiesInStorage(const at::Tensor& tensor);

}  // namespace dxp::pytorch
