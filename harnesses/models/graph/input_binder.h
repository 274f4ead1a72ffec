// Binds the arrays of an input to a model's inputs by name, and makes up those that follow from the
// data, such as a mask of ones.

#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <vector>

#include "harnesses/models/api/spec.h"

namespace dxp::inline graph {

class InputBinder {
 public:
  // `given` describes the arrays. Throws an InputError that names the model at `path` and the input
  // that is left without values.
  InputBinder(const std::string& path, const Port& port, std::vector<Field> given);

  // Takes the arrays as Unpack gives them. Returns a packed row for each input if the model has
  // several inputs, and else its one input.
  at::Tensor operator()(const std::vector<at::Tensor>& arrays) const;

  // The array that feeds the port itself.
  size_t main() const { return *sources_[main_]; }

  // "input_ids, attention_mask (all 1)"
  std::string Describe() const;

 private:
  at::Tensor Convert(size_t input, const at::Tensor& array) const;

  std::vector<Field> given_;
  std::vector<Field> inputs_;
  bool packs_;
  size_t main_ = 0;
  std::vector<std::optional<size_t>> sources_;  // For each input, its place in `given_`.
  std::vector<at::Tensor> recodings_;           // From one-hot categories to what the input takes.
};

}  // namespace dxp::inline graph
