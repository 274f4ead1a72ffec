#include "harnesses/models/graph/reduction_kernels.h"

#include <algorithm>
#include <cmath>

#include "harnesses/models/api/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harnesses/models/graph/reduction_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dxp::inline graph::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
using Vector = hn::Vec<decltype(kTag)>;
constexpr int kLanes = hn::MaxLanes(kTag);

// Sums of a few positions at a time lose fewer digits than one long one, and stay in the cache.
constexpr int64_t kRun = 16;

void Summarise(const float* in, int64_t positions, int64_t channels, float* means, float* least,
               float* most) {
  std::fill_n(means, channels, 0);
  std::copy_n(in, channels, least);
  std::copy_n(in, channels, most);
  for (int64_t first = 0; first < positions; first += kRun) {
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      const size_t width = channels - channel;
      Vector sum = hn::Zero(kTag);
      Vector low = hn::LoadN(kTag, least + channel, width);
      Vector high = hn::LoadN(kTag, most + channel, width);
      for (int64_t position = first; position < std::min(first + kRun, positions); ++position) {
        const Vector value = hn::LoadN(kTag, in + (position * channels) + channel, width);
        sum = hn::Add(sum, value);
        low = hn::Min(low, value);
        high = hn::Max(high, value);
      }
      hn::StoreN(hn::Add(sum, hn::LoadN(kTag, means + channel, width)), kTag, means + channel,
                 width);
      hn::StoreN(low, kTag, least + channel, width);
      hn::StoreN(high, kTag, most + channel, width);
    }
  }
  for (int64_t channel = 0; channel < channels; ++channel) means[channel] /= positions;
}

std::pair<float, float> Extremes(std::span<const float> values, const float* taken) {
  Vector low = hn::Set(kTag, INFINITY);
  Vector high = hn::Set(kTag, -INFINITY);
  auto nans = hn::MaskFalse(kTag);
  for (size_t i = 0; i < values.size(); i += kLanes) {
    const size_t width = std::min<size_t>(kLanes, values.size() - i);
    Vector value = hn::LoadN(kTag, &values[i], width);
    if (taken != nullptr) value = hn::Sub(value, hn::LoadN(kTag, taken + i, width));
    if (width < kLanes)
      value = hn::IfThenElse(hn::FirstN(kTag, width), value, hn::BroadcastLane<0>(value));
    nans = hn::Or(nans, hn::IsNaN(value));
    low = hn::Min(low, value);
    high = hn::Max(high, value);
  }
  if (!hn::AllFalse(kTag, nans)) return {NAN, NAN};
  return {hn::ReduceMin(kTag, low), hn::ReduceMax(kTag, high)};
}

// For one run of vectors that lie `stride` apart, within `length` values.
HWY_INLINE void AddSquares(const float* actual, const float* expected, int64_t stride,
                           int64_t length, size_t width, Vector& sizes, Vector& errors) {
  Vector size = hn::Zero(kTag);
  Vector error = hn::Zero(kTag);
  for (int64_t i = 0; i < std::min(length, kRun * stride); i += stride) {
    const size_t count = std::min<size_t>(width, length - i);
    const Vector wanted = hn::LoadN(kTag, expected + i, count);
    const Vector gap = hn::Sub(hn::LoadN(kTag, actual + i, count), wanted);
    size = hn::MulAdd(wanted, wanted, size);
    error = hn::MulAdd(gap, gap, error);
  }
  sizes = hn::Add(sizes, size);
  errors = hn::Add(errors, error);
}

void Squares(const float* actual, const float* expected, int64_t positions, int64_t channels,
             float* sizes, float* errors) {
  if (channels == 1) {
    Vector size = hn::Zero(kTag);
    Vector error = hn::Zero(kTag);
    for (int64_t i = 0; i < positions; i += kRun * kLanes)
      AddSquares(actual + i, expected + i, kLanes, positions - i, kLanes, size, error);
    *sizes = hn::ReduceSum(kTag, size);
    *errors = hn::ReduceSum(kTag, error);
    return;
  }
  std::fill_n(sizes, channels, 0);
  std::fill_n(errors, channels, 0);
  for (int64_t first = 0; first < positions; first += kRun) {
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      const size_t width = std::min<int64_t>(kLanes, channels - channel);
      const int64_t start = (first * channels) + channel;
      Vector size = hn::LoadN(kTag, sizes + channel, width);
      Vector error = hn::LoadN(kTag, errors + channel, width);
      AddSquares(actual + start, expected + start, channels, (positions * channels) - start, width,
                 size, error);
      hn::StoreN(size, kTag, sizes + channel, width);
      hn::StoreN(error, kTag, errors + channel, width);
    }
  }
}

}  // namespace
}  // namespace dxp::inline graph::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dxp::inline graph {

HWY_EXPORT(Summarise);
HWY_EXPORT(Extremes);
HWY_EXPORT(Squares);

void SummariseChannels(const float* in, int64_t positions, int64_t channels, float* means,
                       float* least, float* most) {
  HWY_DYNAMIC_DISPATCH(Summarise)(in, positions, channels, means, least, most);
}

std::pair<float, float> FindExtremes(std::span<const float> values, const float* taken) {
  return HWY_DYNAMIC_DISPATCH(Extremes)(values, taken);
}

void SumSquares(const float* actual, const float* expected, int64_t positions, int64_t channels,
                float* sizes, float* errors) {
  HWY_DYNAMIC_DISPATCH(Squares)(actual, expected, positions, channels, sizes, errors);
}

}  // namespace dxp::inline graph
#endif
