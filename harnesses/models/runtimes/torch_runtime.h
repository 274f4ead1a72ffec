#pragma once

#include <optional>

#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/import/pytorch/recorder.h"

namespace dxp::inline runtimes {

// The runtime of a PyTorch file. The file need not tell the input's shape, and its branches may
// depend on it, so the graph is recorded only once an input is at hand.
class TorchRuntime : public Runtime {
 public:
  // Also sets the endings of the outputs. Throws OverLimit if the model must not run at all.
  void Trace(const std::function<at::Tensor()>& example, ImportedModel& model) const final;

  Returned Run(const at::Tensor& input) const final;

 protected:
  explicit TorchRuntime(at::ScalarType input_type) : input_type_(input_type) {}

  // The tensors that a model returns, real or symbolic.
  struct Tensors {
    pytorch::Stack values;
    std::vector<std::string> names;
    size_t main = 0;
  };

  virtual Tensors Execute(const at::Tensor& input) const = 0;
  virtual Tensors Record(pytorch::Recorder& recorder, const c10::IValue& input) const = 0;

 private:
  void Lower(const at::Tensor& example, ImportedModel& model) const;
  void LowerAs(const at::Tensor& example, at::ScalarType type, ImportedModel& model) const;

  at::ScalarType input_type_;
};

}  // namespace dxp::inline runtimes
