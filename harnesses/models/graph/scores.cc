#include "harnesses/models/graph/scores.h"

#include <ATen/ATen.h>

namespace dxp::inline graph {

at::Tensor Stack(std::span<const std::span<const float>> inputs) {
  const at::Tensor rows = at::empty({std::ssize(inputs), std::ssize(inputs[0])}, at::kFloat);
  float* next = rows.data_ptr<float>();
  for (const auto& input : inputs) next = std::ranges::copy(input, next).out;
  return rows;
}

Matrix ToMatrix(const at::Tensor& tensor, int64_t rows) {
  Matrix matrix(rows, tensor.size(1));
  at::from_blob(matrix.data.data(), {rows, tensor.size(1)}, at::kFloat)
      .copy_(tensor.detach().narrow(0, 0, rows));
  return matrix;
}

at::Tensor ToScores(const at::Tensor& outputs, OutputKind kind) {
  if (kind == OutputKind::kRaw) return outputs;
  const bool probabilities = kind == OutputKind::kProbabilities;
  at::Tensor scores = outputs;
  if (outputs.size(1) == 1) {
    scores = at::cat({probabilities ? 1 - outputs : at::zeros_like(outputs), outputs}, 1);
  }
  // The least normal float: a probability that underflowed is small, not a fault.
  return probabilities ? scores.clamp_min(1.2e-38).log() : scores;
}

bool Agree(const at::Tensor& expected, const at::Tensor& actual, double tolerance) {
  if (expected.sizes() != actual.sizes()) return false;
  if (expected.numel() == 0) return true;
  const at::Tensor left = expected.detach().to(at::kCPU, at::kDouble);
  const double largest = left.nan_to_num(0, 0, 0).abs().max().item<double>();
  return at::allclose(left, actual.detach().to(at::kCPU, at::kDouble), 0,
                      tolerance * std::max(1.0, largest), /*equal_nan=*/true);
}

}  // namespace dxp::inline graph
