// Each copy between the host and a GPU makes the thread wait, so a batch makes one in each
// direction.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "harnesses/models/api/matrix.h"

namespace dxp::inline graph {

// Replaces float32 tensors of the host with their copies on the device.
void Upload(const std::vector<at::Tensor*>& tensors, at::Device device);

class Downloads {
 public:
  // Only the first `rows` of each tensor are wanted.
  explicit Downloads(int64_t rows) : rows_(rows) {}

  // `tensor` has two axes. `target` is filled by Finish.
  void Add(const at::Tensor& tensor, Matrix& target);
  void Finish();

 private:
  int64_t rows_;
  std::vector<std::pair<at::Tensor, Matrix*>> pending_;
};

}  // namespace dxp::inline graph
