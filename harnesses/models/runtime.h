#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace dxp {

// The engine that a model ships on. Its answer is the truth; our graph only guides the search.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // Name and version, such as "ONNX Runtime 1.24.2".
  virtual std::string Describe() const = 0;

  // Takes a CPU tensor in the model's layout and units, of any floating type, and converts it to
  // the type that the model wants. Returns the judged output as real numbers, dequantised if the
  // model's are not. Throws if the model fails. May be called from several threads at once.
  virtual at::Tensor Run(const at::Tensor& input) const = 0;

  // Whether a call costs so much that the search should pass whole batches.
  virtual bool PrefersBatches() const { return false; }
};

}  // namespace dxp
