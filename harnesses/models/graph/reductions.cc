#include "harnesses/models/graph/reductions.h"

#include "harnesses/models/graph/reduction_kernels.h"

namespace dxp::inline graph {
namespace {

using at::Tensor;

// Floats without gaps between them, in any order.
Tensor Dense(const Tensor& values) {
  const Tensor floats = values.detach().to(at::kCPU, at::kFloat);
  return floats.is_non_overlapping_and_dense() ? floats : floats.contiguous();
}

std::span<const float> SpanOf(const Tensor& dense) {
  return {dense.data_ptr<float>(), static_cast<size_t>(dense.numel())};
}

float Magnitude(std::pair<float, float> extremes) {
  return std::max(-extremes.first, extremes.second);
}

}  // namespace

Tensor StoredLike(const Tensor& other, const Tensor& values) {
  bool alike = values.sizes() == other.sizes() && values.scalar_type() == at::kFloat;
  for (int64_t axis = 0; alike && axis < other.dim(); ++axis)
    alike = other.size(axis) == 1 || other.stride(axis) == values.stride(axis);
  return alike ? values.detach() : at::empty_like(other, at::kFloat).copy_(values.detach());
}

std::pair<float, float> Extremes(const Tensor& values) {
  return values.numel() == 0 ? std::pair(0.0F, 0.0F) : FindExtremes(SpanOf(Dense(values)));
}

float Largest(const Tensor& values) { return Magnitude(Extremes(values)); }

float LargestGap(const Tensor& first, const Tensor& second) {
  if (first.sizes() != second.sizes() || first.numel() == 0) return Largest(first - second);
  const Tensor dense = Dense(first);
  return Magnitude(FindExtremes(SpanOf(dense), StoredLike(dense, second).data_ptr<float>()));
}

int64_t PlaceOfLargest(const Tensor& values) {
  const Tensor flat = Dense(values).contiguous();
  const std::span<const float> all = SpanOf(flat);
  const float largest = FindExtremes(all).second;
  const auto is_it = [&](float value) { return value == largest || std::isnan(value); };
  return std::ranges::find_if(all, is_it) - all.begin();
}

SquareSums::SquareSums(const Tensor& actual, const Tensor& expected)
    : sizes(at::empty({actual.size(0), actual.size(1)}, at::kFloat)),
      errors(at::empty_like(sizes)) {
  Tensor own = Dense(actual);
  const bool channels_last = own.transpose(1, 2).is_contiguous();
  if (!channels_last) own = own.contiguous();
  const Tensor wanted = StoredLike(own, expected);
  const int64_t channels = channels_last ? own.size(1) : 1;
  const int64_t positions = own.size(2);
  for (int64_t first = 0; first < sizes.numel(); first += channels) {
    SumSquares(own.data_ptr<float>() + (first * positions),
               wanted.data_ptr<float>() + (first * positions), positions, channels,
               sizes.data_ptr<float>() + first, errors.data_ptr<float>() + first);
  }
}

}  // namespace dxp::inline graph
