#include "harnesses/models/graph/fields.h"

#include <ATen/ATen.h>

namespace dxp::inline graph {

std::vector<at::Tensor> Unpack(const std::vector<Field>& fields, const at::Tensor& rows) {
  const at::Tensor sizes =
      rows.detach()[0].narrow(0, 0, CountOpenSizes(fields)).to(at::kCPU, at::kFloat).contiguous();
  std::vector<at::Tensor> arrays;
  for (auto [shape, first, size] :
       PlacesOf(fields, {sizes.data_ptr<float>(), static_cast<size_t>(sizes.numel())})) {
    const Field& field = fields[arrays.size()];
    shape.insert(shape.begin(), rows.size(0));
    if (field.is_string()) shape.push_back(field.depth());
    arrays.push_back(rows.narrow(1, first, size).reshape(shape));
  }
  return arrays;
}

at::Tensor Pack(const std::vector<Field>& fields, const std::vector<at::Tensor>& arrays) {
  const int64_t rows = arrays[0].size(0);
  std::vector<at::Tensor> parts;
  for (size_t i = 0; i < fields.size(); ++i) {
    for (int64_t axis = 0; axis < std::ssize(fields[i].shape); ++axis) {
      if (fields[i].shape[axis] < 0)
        parts.push_back(at::full({rows, 1}, arrays[i].size(axis + 1), arrays[0].options()));
    }
  }
  for (const at::Tensor& array : arrays) parts.push_back(array.reshape({rows, array[0].numel()}));
  return at::cat(parts, 1);
}

at::Tensor AsBatch(const Field& field, const at::Tensor& array) {
  return field.shape.empty() ? array[0] : array.flatten(0, 1);
}

}  // namespace dxp::inline graph
