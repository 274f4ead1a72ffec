#pragma once

#include <ATen/core/Tensor.h>

#include <string>

#include "harnesses/models/graph/input_binder.h"
#include "harnesses/models/graph/resampler.h"

namespace dxp::inline graph {

// Turns a batch in the user's units into what one model takes, differentiably.
class Preprocessor {
 public:
  // Throws an InputError if inputs of the space cannot be made to fit the port.
  Preprocessor(const ModelSpec& spec, const Port& port, const Space& space);

  // `rows` holds one flat input a row. The result keeps its type and device.
  at::Tensor operator()(const at::Tensor& rows) const;

  // The rest of the way for values that the port takes as they are: the other inputs join them.
  at::Tensor Complete(const at::Tensor& values) const;

  // Whether the model takes several inputs, or takes its input by name. Other values than those of
  // real inputs may then be no valid ids, masks or sizes.
  bool binds() const { return binder_.has_value(); }

  // From now on it takes rows on this device, in place of the CPU.
  void MoveTo(at::Device device);

  const Port& port() const { return port_; }
  const Preprocessing& steps() const { return steps_; }

  // "1x28x28 float32 = value / 255"
  std::string Describe() const;

 private:
  void FitPort(const std::string& path);
  at::Tensor Standardize(at::Tensor values) const;
  at::Tensor BindFields(const at::Tensor& rows) const;
  std::string Formula() const;
  at::Tensor Resize(const at::Tensor& images) const;
  at::Tensor Reframe(at::Tensor images) const;

  Space space_;
  Preprocessing steps_;
  Port port_;
  double scale_ = 1;
  int64_t channels_ = 1;
  bool channels_first_ = false;
  Shape shape_;  // The model's input for a batch, with -1 for the batch.
  Shape by_channel_ = {-1};
  at::Tensor mean_;
  at::Tensor std_;
  std::optional<Resampler> resampler_;
  std::optional<InputBinder> binder_;
};

}  // namespace dxp::inline graph
