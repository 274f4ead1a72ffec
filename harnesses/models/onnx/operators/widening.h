#pragma once

#include <mutex>

#include "corpus/space.h"

namespace dxp::onnx {

// Runs a Reshape that was exported for one input on several. Sizes alone cannot tell which axis
// is the batch, so it remembers the node's first call, which is always for one input, and follows
// the axis that has grown since.
class ReshapeWidening {
 public:
  // The shape to give an input that the file asks to reshape to `target`, whose zeros are resolved.
  Shape Apply(const Shape& input, Shape target, int64_t widen);

 private:
  std::once_flag first_call_;
  Shape input_;
  Shape target_;
};

}  // namespace dxp::onnx
