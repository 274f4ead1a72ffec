#include "harnesses/models/graph/vector_kernels.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "harnesses/models/api/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harnesses/models/graph/vector_kernels.cc"
#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// It must follow highway.h.
#include <hwy/contrib/algo/transform-inl.h>

HWY_BEFORE_NAMESPACE();
namespace dxp::inline graph::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
using Vector = hn::Vec<decltype(kTag)>;
constexpr int kLanes = hn::MaxLanes(kTag);

// A panel is this many vectors wide, so that its sums and their operands just fill the registers.
constexpr int kPanel = HWY_REGISTERS >= 32 ? 4 : 2;

constexpr int kLineFloats = 16;

constexpr int64_t kWidth = int64_t{kPanel} * kLanes;
constexpr int64_t kMostRows = (40 << 10) / kWidth;

// Some rows of some parts of one panel. They are copied into the order in which the tiles read
// them, and stay in the cache while they are used. So no model holds its weights twice.
struct Block {
  int64_t column = 0;
  int64_t columns = 0;
  int64_t part = 0;
  int64_t parts = 0;
  int64_t row = 0;
  int64_t rows = 0;

  int64_t width() const { return hwy::RoundUpTo(columns, kLanes); }
  const float* Corner(const Weights& weights, int64_t own_part) const {
    return weights.values + ((part + own_part) * weights.part_stride) + (row * weights.row_stride) +
           (column * weights.column_stride);
  }
};

std::vector<Block> BlocksOf(const Weights& weights, bool sums_parts) {
  const int64_t parts =
      sums_parts && weights.parts * weights.depth <= kMostRows ? weights.parts : 1;
  const int64_t rows = hwy::DivCeil(weights.depth, hwy::DivCeil(weights.depth, kMostRows));
  std::vector<Block> blocks;
  for (int64_t column = 0; column < weights.columns; column += kWidth) {
    for (int64_t part = 0; part < weights.parts; part += parts) {
      for (int64_t row = 0; row < weights.depth; row += rows) {
        blocks.push_back({column, std::min(kWidth, weights.columns - column), part, parts, row,
                          std::min(rows, weights.depth - row)});
      }
    }
  }
  return blocks;
}

bool LiesByRow(const Weights& weights) {
  return weights.column_stride == 1 || weights.columns == 1;
}

HWY_INLINE void Transpose([[maybe_unused]] Vector (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  HWY_UNROLL(4) for (int round = 1; round < kLanes; round *= 2) {
    Vector mixed[kLanes];
    HWY_UNROLL(8) for (ptrdiff_t i = 0; i < kLanes / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(kTag, square[i], square[i + (kLanes / 2)]);
      mixed[(2 * i) + 1] = hn::InterleaveWholeUpper(kTag, square[i], square[i + (kLanes / 2)]);
    }
    HWY_UNROLL(16) for (int i = 0; i < kLanes; ++i) square[i] = mixed[i];
  }
#endif
}

void Pack(const Weights& weights, const Block& block, float* packed) {
  const int64_t width = block.width();
  const auto gains_at = [&](int64_t column) {
    return weights.column_gains == nullptr
               ? hn::Set(kTag, 1)
               : hn::LoadN(kTag, weights.column_gains + block.column + column,
                           block.columns - column);
  };
  const auto store = [&](Vector values, int64_t row, int64_t column) {
    if (weights.row_gains != nullptr)
      values = hn::Mul(values, hn::Set(kTag, weights.row_gains[block.row + row]));
    hn::Store(values, kTag, packed + (row * width) + column);
  };
  for (int64_t part = 0; part < block.parts; ++part, packed += block.rows * width) {
    const float* corner = block.Corner(weights, part);
    for (int64_t row = 0; LiesByRow(weights) && row < block.rows; ++row) {
      for (int64_t column = 0; column < block.columns; column += kLanes) {
        const float* from = corner + (row * weights.row_stride) + column;
        store(hn::Mul(hn::LoadN(kTag, from, block.columns - column), gains_at(column)), row,
              column);
      }
    }
    for (int64_t column = 0; !LiesByRow(weights) && column < block.columns; column += kLanes) {
      const Vector gains = gains_at(column);
      for (int64_t row = 0; row < block.rows; row += kLanes) {
        Vector square[kLanes];
        HWY_UNROLL(16) for (int i = 0; i < kLanes; ++i) {
          const int64_t own = std::min(column + i, block.columns - 1);
          square[i] =
              hn::LoadN(kTag, corner + (own * weights.column_stride) + row, block.rows - row);
        }
        Transpose(square);
        HWY_UNROLL(16) for (int i = 0; i < kLanes; ++i) {
          if (row + i < block.rows) store(hn::Mul(square[i], gains), row + i, column);
        }
      }
    }
  }
}

void ListLines(const Weights& weights, const Block& block, std::vector<const float*>& lines) {
  const bool by_row = LiesByRow(weights);
  const int64_t runs = by_row ? block.rows : block.columns;
  const int64_t length = by_row ? block.columns : block.rows;
  const int64_t stride = by_row ? weights.row_stride : weights.column_stride;
  lines.resize(block.parts * runs * hwy::DivCeil(length, kLineFloats));
  const float** next = lines.data();
  for (int64_t part = 0; part < block.parts; ++part) {
    const float* corner = block.Corner(weights, part);
    for (int64_t run = 0; run < runs; ++run) {
      for (int64_t i = 0; i < length; i += kLineFloats) *next++ = corner + (run * stride) + i;
    }
  }
}

// Each step asks for a line of the next block, which then need not wait for the memory.
using Lines = std::span<const float* const>;

template <int kVectors, int kPlaces>
HWY_INLINE void Tile(const Block& block, const float* weights, Lines& ahead, const Sweep& sweep,
                     size_t place, int count) {
  const bool adds = !sweep.replaces || block.part > 0 || block.row > 0;
  const auto width = [&](int v) {
    return static_cast<size_t>(v + 1 < kVectors ? kLanes : block.columns - (v * kLanes));
  };
  Vector sums[kPlaces][kVectors];
  const float* from[kPlaces];
  HWY_UNROLL(16) for (int p = 0; p < kPlaces; ++p) {
    from[p] = sweep.in + sweep.in_places[place + std::min(p, count - 1)];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v)
      sums[p][v] = adds || sweep.bias == nullptr
                       ? hn::Zero(kTag)
                       : hn::LoadN(kTag, sweep.bias + block.column + (v * kLanes), width(v));
  }
  const float* const* line = ahead.data();
  const float* const* last_line = line + ahead.size();
  for (int64_t part = block.part; part < block.part + block.parts; ++part) {
    const int64_t start = (part * sweep.in_stride) + block.row;
    for (int64_t k = start; k < start + block.rows; ++k, weights += kVectors * kLanes) {
      if (line < last_line) hwy::Prefetch(*line++);
      Vector factors[kVectors];
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) factors[v] = hn::Load(kTag, weights + (v * kLanes));
      HWY_UNROLL(16) for (int p = 0; p < kPlaces; ++p) {
        const Vector value = hn::Set(kTag, from[p][k]);
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) sums[p][v] = hn::MulAdd(value, factors[v], sums[p][v]);
      }
    }
  }
  ahead = {line, last_line};
  float* out = sweep.out + (block.part * sweep.out_stride) + block.column;
  HWY_UNROLL(16) for (int p = 0; p < kPlaces; ++p) {
    if (p >= count) continue;
    HWY_UNROLL(4) for (int v = 0; v < kVectors; ++v) {
      float* to = out + sweep.out_places[place + p] + (v * kLanes);
      hn::StoreN(adds ? hn::Add(sums[p][v], hn::LoadN(kTag, to, width(v))) : sums[p][v], kTag, to,
                 width(v));
    }
  }
}

template <int kVectors>
void Run(Block block, const float* weights, Lines ahead, const Sweep& sweep, size_t place,
         size_t end) {
  if constexpr (kVectors > 1) {
    if (block.columns <= (kVectors - 1) * kLanes)
      return Run<kVectors - 1>(block, weights, ahead, sweep, place, end);
  }
  constexpr int kPlaces = kVectors * 2 <= kPanel ? 10 : 6;
  for (; place + 2 < end; place += kPlaces)
    Tile<kVectors, kPlaces>(block, weights, ahead, sweep, place,
                            std::min<size_t>(kPlaces, end - place));
  if (place < end) Tile<kVectors, 2>(block, weights, ahead, sweep, place, end - place);
}

void MultiplyBlocks(const Weights& weights, const Sweep& sweep) {
  // So many places stay in the cache together with a block.
  constexpr size_t kPlaces = 240;
  thread_local hwy::AlignedVector<float> packed(kMostRows * kWidth);
  const std::vector<Block> blocks = BlocksOf(weights, sweep.out_stride == 0);
  std::vector<const float*> lines;
  for (size_t place = 0; place < sweep.in_places.size(); place += kPlaces) {
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (place == 0 || blocks.size() > 1) Pack(weights, blocks[i], packed.data());
      lines.clear();
      if (place == 0 && i + 1 < blocks.size()) ListLines(weights, blocks[i + 1], lines);
      Run<kPanel>(blocks[i], packed.data(), lines, sweep, place,
                  std::min(place + kPlaces, sweep.in_places.size()));
    }
  }
}

void Sum(const Stencil& stencil, const Sweep& sweep) {
  constexpr size_t kPlaces = 8;
  const size_t last = sweep.in_places.size() - 1;
  for (size_t place = 0; place < sweep.in_places.size(); place += kPlaces) {
    const float* from[kPlaces];
    for (size_t p = 0; p < kPlaces; ++p)
      from[p] = sweep.in + sweep.in_places[std::min(place + p, last)];
    for (int64_t channel = 0; channel < stencil.channels; channel += kLanes) {
      const size_t width = std::min<int64_t>(kLanes, stencil.channels - channel);
      Vector sums[kPlaces];
      HWY_UNROLL(8)
      for (Vector& sum : sums)
        sum = sweep.bias != nullptr ? hn::LoadN(kTag, sweep.bias + channel, width) : hn::Zero(kTag);
      const float* weights = stencil.weights + channel;
      for (const int64_t offset : stencil.offsets) {
        const Vector factor = hn::LoadN(kTag, weights, width);
        weights += stencil.channels;
        HWY_UNROLL(8)
        for (size_t p = 0; p < kPlaces; ++p)
          sums[p] = hn::MulAdd(hn::LoadN(kTag, from[p] + offset + channel, width), factor, sums[p]);
      }
      HWY_UNROLL(8)
      for (size_t p = 0; p < kPlaces; ++p)
        hn::StoreN(sums[p], kTag, sweep.out + sweep.out_places[std::min(place + p, last)] + channel,
                   width);
    }
  }
}

void Spread(const Stencil& stencil, const Sweep& sweep) {
  const int64_t channels = stencil.channels;
  for (size_t place = 0; place < sweep.in_places.size(); ++place) {
    const float* slopes = sweep.in + sweep.in_places[place];
    const float* weights = stencil.weights;
    for (const int64_t offset : stencil.offsets) {
      float* to = sweep.out + sweep.out_places[place] + offset;
      int64_t i = 0;
      for (; i + kLanes <= channels; i += kLanes)
        hn::StoreU(hn::MulAdd(hn::LoadU(kTag, slopes + i), hn::LoadU(kTag, weights + i),
                              hn::LoadU(kTag, to + i)),
                   kTag, to + i);
      if (const size_t rest = channels - i; rest > 0)
        hn::StoreN(hn::MulAdd(hn::LoadN(kTag, slopes + i, rest), hn::LoadN(kTag, weights + i, rest),
                              hn::LoadN(kTag, to + i, rest)),
                   kTag, to + i, rest);
      weights += channels;
    }
  }
}

void Round(std::span<float> values, float step) {
  const Vector steps = hn::Set(kTag, step);
  hn::Transform(kTag, values.data(), values.size(), [&](auto, Vector some) HWY_ATTR {
    return hn::Mul(hn::Round(hn::Div(some, steps)), steps);
  });
}

}  // namespace
}  // namespace dxp::inline graph::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dxp::inline graph {

HWY_EXPORT(MultiplyBlocks);
HWY_EXPORT(Sum);
HWY_EXPORT(Spread);
HWY_EXPORT(Round);

void Multiply(const Weights& weights, const Sweep& sweep) {
  HWY_DYNAMIC_DISPATCH(MultiplyBlocks)(weights, sweep);
}

void SumWindows(const Stencil& stencil, const Sweep& sweep) {
  HWY_DYNAMIC_DISPATCH(Sum)(stencil, sweep);
}

void SpreadOverWindows(const Stencil& stencil, const Sweep& sweep) {
  HWY_DYNAMIC_DISPATCH(Spread)(stencil, sweep);
}

void RoundToSteps(std::span<float> values, float step) {
  HWY_DYNAMIC_DISPATCH(Round)(values, step);
}

}  // namespace dxp::inline graph
#endif
