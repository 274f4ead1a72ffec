// Rows of named arrays (Field) as tensors. A model with several inputs takes them as one such row,
// so that everything between the search and its runtime handles a single tensor.

#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "corpus/base/space.h"

namespace dxp::inline graph {

// An array for each field: rows x the field's shape, and x its depth for a string. All rows must
// have the sizes of the first.
std::vector<at::Tensor> Unpack(const std::vector<Field>& fields, const at::Tensor& rows);

// The reverse. The first array gives the type and the device.
at::Tensor Pack(const std::vector<Field>& fields, const std::vector<at::Tensor>& arrays);

// Such an array as a model takes a batch: its rows follow each other on the first axis.
at::Tensor AsBatch(const Field& field, const at::Tensor& array);

}  // namespace dxp::inline graph
