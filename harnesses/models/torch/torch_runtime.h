#pragma once

#include <optional>

#include "harnesses/models/imported.h"
#include "harnesses/models/torch/recorder.h"

namespace dxp::pytorch {

// The runtime of a PyTorch file. The file need not tell the input's shape, and its branches may
// depend on it, so the graph is recorded only once an input is at hand.
class TorchRuntime : public Runtime {
 public:
  // `example` is one input as the model takes it, in float32. Throws Unsupported if the model
  // must be a black box, and OverLimit if it must not run at all.
  Graph Lower(const at::Tensor& example) const;

  at::Tensor Run(const at::Tensor& input) const final;

 protected:
  explicit TorchRuntime(at::ScalarType input_type) : input_type_(input_type) {}

  // Both return the judged output.
  virtual at::Tensor Execute(const at::Tensor& input) const = 0;
  virtual c10::IValue Record(Recorder& recorder, const c10::IValue& input) const = 0;

 private:
  Graph LowerAs(const at::Tensor& example, at::ScalarType type) const;

  at::ScalarType input_type_;
};

}  // namespace dxp::pytorch
