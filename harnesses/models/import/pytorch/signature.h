// Matches what the user says about a model's inputs and outputs with what the file has.
// Every failure throws an InputError.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "harnesses/models/api/spec.h"

namespace dxp::pytorch {

struct Parameter {
  enum class Kind { kTensor, kInt, kFloat, kBool };

  Port port;
  Kind kind = Kind::kTensor;
  std::optional<c10::IValue> preset;  // The model's own default.
};

// The arguments of a model's forward.
struct Arguments {
  std::vector<c10::IValue> values;  // None for the fuzzed one.
  size_t fuzzed = 0;
};

Arguments BindArguments(const ModelSpec& spec, const std::vector<Parameter>& parameters);

struct Output {
  std::string name;  // Its key or field, if it has one.
  bool real = true;  // Whether it may hold scores: it is neither whole numbers nor booleans.
  Shape shape;       // Without the first axis, which is the batch.

  Output(std::string key, bool is_real, c10::IntArrayRef sizes)
      : name(std::move(key)),
        real(is_real),
        shape(sizes.begin() + (sizes.size() > 1 ? 1 : 0), sizes.end()) {}
};

// The output that scores come from.
size_t ChooseOutput(const ModelSpec& spec, const std::vector<Output>& outputs);

// Types by NumPy's names.
std::string TypeName(at::ScalarType type);
at::ScalarType TypeNamed(const ModelSpec& spec, const std::string& name);

}  // namespace dxp::pytorch
