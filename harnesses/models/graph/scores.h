#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "harnesses/models/api/model.h"

namespace dxp::inline graph {

// One flat input a row, on the CPU.
at::Tensor Stack(std::span<const std::span<const float>> inputs);

// Copies the first `rows` rows of a two-dimensional tensor to the host.
Matrix ToMatrix(const at::Tensor& tensor, int64_t rows);

// Turns outputs, a row for each input, into log-probabilities up to a constant. A single output
// is taken as the second of two classes. Raw outputs stay as they are.
at::Tensor ToScores(const at::Tensor& outputs, OutputKind kind);

// Whether two tensors differ by at most `tolerance` times the larger of 1 and the first's
// largest magnitude. NaNs match each other.
bool Agree(const at::Tensor& expected, const at::Tensor& actual, double tolerance);

}  // namespace dxp::inline graph
