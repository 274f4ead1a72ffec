#include "harnesses/models/graph/transfers.h"

#include <ATen/ATen.h>

#include "harnesses/models/graph/scores.h"

namespace dxp::inline graph {

void Upload(const std::vector<at::Tensor*>& tensors, at::Device device) {
  if (device.is_cpu()) return;
  std::vector<at::Tensor> flat;
  flat.reserve(tensors.size());
  for (const at::Tensor* tensor : tensors) flat.push_back(tensor->flatten());
  const at::Tensor all = (flat.size() == 1 ? flat[0] : at::cat(flat)).to(device);
  int64_t start = 0;
  for (at::Tensor* tensor : tensors) {
    *tensor = all.narrow(0, start, tensor->numel()).view(tensor->sizes()).detach();
    start += tensor->numel();
  }
}

void Downloads::Add(const at::Tensor& tensor, Matrix& target) {
  if (tensor.is_cpu()) {
    target = ToMatrix(tensor, rows_);
  } else {
    pending_.emplace_back(tensor.detach().narrow(0, 0, rows_).to(at::kFloat), &target);
  }
}

void Downloads::Finish() {
  if (pending_.empty()) return;
  std::vector<at::Tensor> flat;
  flat.reserve(pending_.size());
  for (const auto& [tensor, target] : pending_) flat.push_back(tensor.flatten());
  const at::Tensor all = at::cat(flat).cpu();
  int64_t start = 0;
  for (const auto& [tensor, target] : std::exchange(pending_, {})) {
    *target = ToMatrix(all.narrow(0, start, tensor.numel()).view(tensor.sizes()), rows_);
    start += tensor.numel();
  }
}

}  // namespace dxp::inline graph
