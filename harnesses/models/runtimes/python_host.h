// A Python process that runs one model for us. python/dxp_fuzz/runtimes/host.py is its other end,
// and states the protocol.
#pragma once

#include "corpus/base/json.h"
#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/runtimes/program_pool.h"

namespace dxp::inline runtimes {

// Thread-safe.
class PythonHost {
 public:
  using Tensors = std::vector<std::pair<std::string, at::Tensor>>;

  // Opens the model. `format` is "onnx", "torch", "tflite", "openvino", "memory", "tokenizer" or
  // "mend". Throws an InputError.
  PythonHost(const ModelSpec& spec, const std::string& format);

  // The fields of `Opened` in model.py.
  const Json& about() const { return about_; }

  // The model as an ONNX file, if the host has translated it.
  std::string TakeTranslation() { return std::move(translation_); }

  // If there is an ONNX `model`, that runs in the place of the host's own.
  Returned Run(const Tensors& inputs, std::string_view model = {});

  // A PyTorch file of the module in memory. Throws Unsupported if it cannot be exported.
  std::string Export(const at::Tensor& example);

  // For requests and answers that hold no arrays.
  Json Ask(const Json& request);

  void WatchState(const Tensors& sentinel);
  bool KeepsState() const { return pool_->KeepsState(); }

 private:
  Json about_;
  std::string translation_;
  std::unique_ptr<ProgramPool> pool_;
};

}  // namespace dxp::inline runtimes
