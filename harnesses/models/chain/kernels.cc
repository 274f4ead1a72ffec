#include "harnesses/models/chain/kernels.h"

// Highway compiles this file once for each instruction set. Tiles are arrays of vectors, which
// scalable vectors cannot be, and the other sets left out add nothing to float arithmetic.
#define HWY_DISABLED_TARGETS                                                                   \
  (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harnesses/models/chain/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dxp::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
using Vector = hn::Vec<decltype(kTag)>;
constexpr int kLanes = hn::MaxLanes(kTag);

// With four rows, the sums and their operands just fill 32 or 16 registers.
constexpr int kWide = HWY_REGISTERS >= 32 ? 6 : 3;

template <int kRows, int kPositions>
HWY_INLINE void Tile(const Product& product, size_t row, size_t position, const float* in,
                     float* out) {
  const bool adds = product.bias.empty();
  const float* from[kPositions];
  Vector sums[kRows][kPositions];
  HWY_UNROLL(16) for (int p = 0; p < kPositions; ++p) {
    from[p] = in + product.in_positions[position + p];
    HWY_UNROLL(16)
    for (int r = 0; r < kRows; ++r) sums[r][p] = hn::Set(kTag, adds ? 0 : product.bias[row + r]);
  }
  const float* weights = product.weights.data() + row;
  for (const int32_t term : product.terms) {
    Vector values[kPositions];
    HWY_UNROLL(16) for (int p = 0; p < kPositions; ++p) values[p] = hn::Load(kTag, from[p] + term);
    HWY_UNROLL(16) for (int r = 0; r < kRows; ++r) {
      const Vector weight = hn::Set(kTag, weights[r]);
      HWY_UNROLL(16)
      for (int p = 0; p < kPositions; ++p) sums[r][p] = hn::MulAdd(weight, values[p], sums[r][p]);
    }
    weights += product.rows.size();
  }
  const int32_t* rows = &product.rows[row];
  const int32_t* positions = &product.out_positions[position];
  HWY_UNROLL(16) for (int r = 0; r < kRows; ++r) {
    float* line = out + rows[r];
    HWY_UNROLL(16) for (int p = 0; p < kPositions; ++p) {
      float* place = line + positions[p];
      hn::Store(adds ? hn::Add(sums[r][p], hn::Load(kTag, place)) : sums[r][p], kTag, place);
    }
  }
}

// All rows from `row` on: in tiles of kRows while they last, then in smaller ones.
template <int kRows, int kPositions>
void Column(const Product& product, size_t row, size_t position, const float* in, float* out) {
  for (; row + kRows <= product.rows.size(); row += kRows)
    Tile<kRows, kPositions>(product, row, position, in, out);
  if constexpr (kRows > 1) Column<kRows / 2, kPositions>(product, row, position, in, out);
}

void Multiply(const Product& product, const float* in, float* out) {
  const size_t count = product.in_positions.size();
  size_t position = 0;
  for (; position + kWide <= count; position += kWide)
    Column<4, kWide>(product, 0, position, in, out);
  for (; position < count; ++position)
    Column<(kWide > 3 ? 16 : 8), 1>(product, 0, position, in, out);
}

// NaN stays NaN, which Min and Max do not promise.
void Clamp(Clamping clamping, const float* in, size_t floats, float* out) {
  const Vector low = hn::Set(kTag, clamping.low);
  const Vector high = hn::Set(kTag, clamping.high);
  const Vector step = hn::Set(kTag, clamping.step);
  for (size_t i = 0; i < floats; i += kLanes) {
    Vector value = hn::Load(kTag, in + i);
    value = hn::IfThenElse(hn::Lt(value, low), low, value);
    value = hn::IfThenElse(hn::Gt(value, high), high, value);
    if (clamping.step != 0) value = hn::Mul(hn::Round(hn::Div(value, step)), step);
    hn::Store(value, kTag, out + i);
  }
}

void ClampBack(Clamping clamping, const float* in, const float* out_slope, size_t floats,
               float* in_slope) {
  const Vector low = hn::Set(kTag, clamping.low);
  const Vector high = hn::Set(kTag, clamping.high);
  for (size_t i = 0; i < floats; i += kLanes) {
    const Vector value = hn::Load(kTag, in + i);
    const auto inside = hn::And(hn::Gt(value, low), hn::Lt(value, high));
    hn::Store(hn::IfThenElseZero(inside, hn::Load(kTag, out_slope + i)), kTag, in_slope + i);
  }
}

void Scale(std::span<const float> scales, std::span<const float> shifts, const float* in,
           float* out) {
  for (size_t i = 0; i < scales.size(); ++i) {
    const Vector shift = hn::Set(kTag, shifts.empty() ? 0 : shifts[i]);
    hn::Store(hn::MulAdd(hn::Load(kTag, in + (i * kLanes)), hn::Set(kTag, scales[i]), shift), kTag,
              out + (i * kLanes));
  }
}

void Pool(const Pooling& pooling, const float* in, float* out) {
  for (const int32_t corner : pooling.corners) {
    Vector best = hn::Set(kTag, -INFINITY);
    for (const int32_t offset : pooling.window) {
      const Vector value = hn::Load(kTag, in + corner + offset);
      best = hn::IfThenElse(hn::Or(hn::Gt(value, best), hn::IsNaN(value)), value, best);
    }
    hn::Store(best, kTag, out);
    out += kLanes;
  }
}

void PoolBack(const Pooling& pooling, const float* in, const float* out, const float* out_slope,
              float* in_slope) {
  for (size_t n = 0; n < pooling.corners.size(); ++n) {
    const Vector best = hn::Load(kTag, out + (n * kLanes));
    Vector slope = hn::Load(kTag, out_slope + (n * kLanes));
    for (const int32_t offset : pooling.window) {
      const int32_t place = pooling.corners[n] + offset;
      const auto won = hn::Eq(hn::Load(kTag, in + place), best);
      hn::Store(hn::Add(hn::Load(kTag, in_slope + place), hn::IfThenElseZero(won, slope)), kTag,
                in_slope + place);
      slope = hn::IfThenZeroElse(won, slope);
    }
  }
}

void Summarise(const float* in, int channels, int positions, float* summary) {
  for (int channel = 0; channel < channels; ++channel, summary += 3 * kLanes) {
    Vector sum = hn::Zero(kTag);
    Vector least = hn::Load(kTag, in);
    Vector most = least;
    for (int position = 0; position < positions; ++position, in += kLanes) {
      const Vector value = hn::Load(kTag, in);
      sum = hn::Add(sum, value);
      least = hn::Min(least, value);
      most = hn::Max(most, value);
    }
    hn::Store(hn::Div(sum, hn::Set(kTag, positions)), kTag, summary);
    hn::Store(least, kTag, summary + kLanes);
    hn::Store(most, kTag, summary + (2 * kLanes));
  }
}

LaneKernels Kernels() {
  return {kLanes, Multiply, Clamp, ClampBack, Scale, Pool, PoolBack, Summarise};
}

}  // namespace
}  // namespace dxp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dxp {

HWY_EXPORT(Kernels);

LaneKernels BestLaneKernels() { return HWY_DYNAMIC_DISPATCH(Kernels)(); }

}  // namespace dxp
#endif
