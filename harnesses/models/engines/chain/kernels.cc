#include "harnesses/models/engines/chain/kernels.h"

#include "harnesses/models/api/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harnesses/models/engines/chain/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dxp::inline engines::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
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

// Adds what columns `x` and on of the output's slopes give to row `y` of one input channel.
template <int kWindow, int kColumns>
void SpreadRow(const Spreading& plan, const float* weights, int y, int x, const float* out_slope,
               float* row) {
  const int first = std::max(0, y - plan.out_height + 1);
  const int end = std::min(plan.window_height, y + 1);
  const size_t channel_floats = static_cast<size_t>(plan.out_height) * plan.out_width * kLanes;
  for (; x + kColumns <= plan.out_width; x += kColumns) {
    Vector sums[kColumns + kWindow - 1];
    HWY_UNROLL(32)
    for (int i = 0; i < kColumns + kWindow - 1; ++i)
      sums[i] =
          x > 0 && i < kWindow - 1 ? hn::Load(kTag, row + ((x + i) * kLanes)) : hn::Zero(kTag);
    const float* weight = weights + (first * plan.out_channels * kWindow);
    for (int line = first; line < end; ++line) {
      const float* from = out_slope + ((((y - line) * plan.out_width) + x) * kLanes);
      for (int channel = 0; channel < plan.out_channels;
           ++channel, from += channel_floats, weight += kWindow) {
        Vector factors[kWindow];
        HWY_UNROLL(8) for (int k = 0; k < kWindow; ++k) factors[k] = hn::Set(kTag, weight[k]);
        HWY_UNROLL(32) for (int p = 0; p < kColumns; ++p) {
          const Vector slope = hn::Load(kTag, from + (p * kLanes));
          HWY_UNROLL(8)
          for (int k = 0; k < kWindow; ++k)
            sums[p + k] = hn::MulAdd(factors[k], slope, sums[p + k]);
        }
      }
    }
    HWY_UNROLL(32)
    for (int i = 0; i < kColumns + kWindow - 1; ++i)
      hn::Store(sums[i], kTag, row + ((x + i) * kLanes));
  }
  if constexpr (kColumns > 1) {
    if (x < plan.out_width)
      SpreadRow<kWindow, (kColumns + 2) / 2 - (kColumns == 2)>(plan, weights, y, x, out_slope, row);
  }
}

void Spread(const Spreading& plan, const float* out_slope, float* in_slope) {
  constexpr int kColumns = HWY_REGISTERS >= 32 ? 14 : 6;
  const auto spread = plan.window_width == 5 ? SpreadRow<5, kColumns> : SpreadRow<3, kColumns>;
  const size_t row_floats = static_cast<size_t>(plan.out_width + plan.window_width - 1) * kLanes;
  const int height = plan.out_height + plan.window_height - 1;
  const size_t stride = plan.weights.size() / plan.in_channels;
  // Row by row, so that the few rows of slopes that all channels read stay in the nearest cache.
  for (int y = 0; y < height; ++y) {
    for (int channel = 0; channel < plan.in_channels; ++channel)
      spread(plan, &plan.weights[channel * stride], y, 0, out_slope,
             in_slope + (((channel * height) + y) * row_floats));
  }
}

// Each round interleaves the first half of the vectors with the second.
HWY_INLINE void Transpose(Vector* square) {
  HWY_UNROLL(4) for (int round = 1; round < kLanes; round *= 2) {
    Vector next[kLanes];
    HWY_UNROLL(8) for (int i = 0; i < kLanes / 2; ++i) {
      next[2 * i] = hn::InterleaveWholeLower(kTag, square[i], square[i + (kLanes / 2)]);
      next[(2 * i) + 1] = hn::InterleaveWholeUpper(kTag, square[i], square[i + (kLanes / 2)]);
    }
    HWY_UNROLL(16) for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

void Interleave(const float* const* rows, size_t size, float* out) {
  size_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    Vector square[kLanes];
    HWY_UNROLL(16)
    for (int lane = 0; lane < kLanes; ++lane) square[lane] = hn::LoadU(kTag, rows[lane] + i);
    Transpose(square);
    HWY_UNROLL(16)
    for (int n = 0; n < kLanes; ++n) hn::Store(square[n], kTag, out + ((i + n) * kLanes));
  }
  for (; i < size; ++i) {
    for (int lane = 0; lane < kLanes; ++lane) out[(i * kLanes) + lane] = rows[lane][i];
  }
}

void Separate(const float* in, size_t size, float* const* rows) {
  for (size_t i = 0; i < size; i += kLanes) {
    Vector square[kLanes];
    HWY_UNROLL(16) for (int n = 0; n < kLanes; ++n) {
      const Vector value = hn::Load(kTag, in + (std::min(i + n, size - 1) * kLanes));
      square[n] = hn::IfThenElseZero(hn::IsFinite(value), value);
    }
    Transpose(square);
    HWY_UNROLL(16)
    for (int lane = 0; lane < kLanes; ++lane)
      hn::StoreN(square[lane], kTag, rows[lane] + i, size - i);
  }
}

double Spin() {
  constexpr int kSums = 12;
  constexpr int kRounds = 100'000;
  volatile float unknown = 0.5F;
  const Vector factor = hn::Set(kTag, unknown);
  Vector sums[kSums];
  for (Vector& sum : sums) sum = hn::Set(kTag, unknown);
  for (int round = 0; round < kRounds; ++round) {
    HWY_UNROLL(16) for (Vector& sum : sums) sum = hn::MulAdd(factor, factor, sum);
  }
  for (const Vector& sum : sums) unknown = hn::GetLane(sum);
  return 1.0 * kRounds * kSums * kLanes;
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

// The window's size is a constant where it is the usual one, so that its loop unrolls.
template <size_t kSize>
void PoolWindows(const Pooling& pooling, std::span<const int32_t, kSize> window, float floor,
                 const float* in, float* out) {
  for (const int32_t corner : pooling.corners) {
    Vector best = hn::Set(kTag, floor);
    for (const int32_t offset : window) {
      const Vector value = hn::Load(kTag, in + corner + offset);
      best = hn::IfThenElse(hn::Or(hn::Gt(value, best), hn::IsNaN(value)), value, best);
    }
    hn::Store(best, kTag, out);
    out += kLanes;
  }
}

void Pool(const Pooling& pooling, float floor, const float* in, float* out) {
  if (pooling.window.size() != 4)
    return PoolWindows(pooling, std::span(pooling.window), floor, in, out);
  std::array<int32_t, 4> window{};
  std::ranges::copy(pooling.window, window.begin());
  PoolWindows<4>(pooling, window, floor, in, out);
}

template <bool kTiles, size_t kSize>
void PoolWindowsBack(const Pooling& pooling, std::span<const int32_t, kSize> window, float floor,
                     const float* in, const float* out, const float* out_slope, float* in_slope) {
  for (const int32_t corner : pooling.corners) {
    const Vector best = hn::Load(kTag, std::exchange(out, out + kLanes));
    Vector slope = hn::Load(kTag, std::exchange(out_slope, out_slope + kLanes));
    slope = hn::IfThenElseZero(hn::Gt(best, hn::Set(kTag, floor)), slope);
    for (const int32_t offset : window) {
      const auto won = hn::Eq(hn::Load(kTag, in + corner + offset), best);
      float* place = in_slope + corner + offset;
      const Vector share = hn::IfThenElseZero(won, slope);
      hn::Store(kTiles ? share : hn::Add(hn::Load(kTag, place), share), kTag, place);
      slope = hn::IfThenZeroElse(won, slope);
    }
  }
}

void PoolBack(const Pooling& pooling, float floor, const float* in, const float* out,
              const float* out_slope, float* in_slope) {
  const std::span all(pooling.window);
  if (!pooling.tiles)
    return PoolWindowsBack<false>(pooling, all, floor, in, out, out_slope, in_slope);
  if (all.size() != 4)
    return PoolWindowsBack<true>(pooling, all, floor, in, out, out_slope, in_slope);
  std::array<int32_t, 4> window{};
  std::ranges::copy(all, window.begin());
  PoolWindowsBack<true, 4>(pooling, window, floor, in, out, out_slope, in_slope);
}

void Summarise(const float* in, int channels, int positions, float floor, float* summary) {
  const Vector low = hn::Set(kTag, floor);
  const auto load = [&](const float* from) HWY_ATTR {
    const Vector value = hn::Load(kTag, from);
    return hn::IfThenElse(hn::Lt(value, low), low, value);
  };
  for (int channel = 0; channel < channels; ++channel, summary += 3 * kLanes) {
    Vector sum = hn::Zero(kTag);
    Vector least = load(in);
    Vector most = least;
    for (int position = 0; position < positions; ++position, in += kLanes) {
      const Vector value = load(in);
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
  return {kLanes,    Multiply, Spread, Interleave, Separate,  Clamp,
          ClampBack, Scale,    Pool,   PoolBack,   Summarise, Spin};
}

}  // namespace
}  // namespace dxp::inline engines::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dxp::inline engines {

HWY_EXPORT(Kernels);

LaneKernels BestLaneKernels() { return HWY_DYNAMIC_DISPATCH(Kernels)(); }

}  // namespace dxp::inline engines
#endif
