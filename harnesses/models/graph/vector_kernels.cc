#include "harnesses/models/graph/vector_kernels.h"

#include "harnesses/models/api/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harnesses/models/graph/vector_kernels.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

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

int PanelWidth() { return kPanel * kLanes; }
int Lanes() { return kLanes; }

// Some parts of one panel.
struct Stretch {
  const float* weights;
  int column;
  int columns;
  int first;
  int end;
  int depth;
  // Each step asks for a line of the next stretch, which then need not wait for the memory.
  const float* ahead = nullptr;
  const float* ahead_end = nullptr;
};

template <int kVectors, int kPlaces>
HWY_INLINE void Tile(Stretch& stretch, const Sweep& sweep, size_t place, int count) {
  const bool adds = sweep.bias == nullptr || stretch.first > 0;
  const auto width = [&](int v) {
    return static_cast<size_t>(v + 1 < kVectors ? kLanes : stretch.columns - (v * kLanes));
  };
  Vector sums[kPlaces][kVectors];
  const float* from[kPlaces];
  HWY_UNROLL(16) for (int p = 0; p < kPlaces; ++p) {
    from[p] = sweep.in + sweep.in_places[place + std::min(p, count - 1)];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v)
      sums[p][v] = adds ? hn::Zero(kTag)
                        : hn::LoadN(kTag, sweep.bias + stretch.column + (v * kLanes), width(v));
  }
  const float* ahead = stretch.ahead;
  const float* weights = stretch.weights;
  for (int part = stretch.first; part < stretch.end; ++part) {
    const int64_t start = part * sweep.in_stride;
    for (int64_t k = start; k < start + stretch.depth; ++k, weights += kVectors * kLanes) {
      if (ahead < stretch.ahead_end) hwy::Prefetch(std::exchange(ahead, ahead + kLineFloats));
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
  stretch.ahead = ahead;
  float* out = sweep.out + (stretch.first * sweep.out_stride) + stretch.column;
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
void Run(Stretch stretch, const Sweep& sweep, size_t place, size_t end) {
  if constexpr (kVectors > 1) {
    if (stretch.columns <= (kVectors - 1) * kLanes)
      return Run<kVectors - 1>(stretch, sweep, place, end);
  }
  constexpr int kPlaces = kVectors * 2 <= kPanel ? 10 : 6;
  for (; place + 2 < end; place += kPlaces)
    Tile<kVectors, kPlaces>(stretch, sweep, place, std::min<size_t>(kPlaces, end - place));
  if (place < end) Tile<kVectors, 2>(stretch, sweep, place, end - place);
}

void MultiplyPanels(const Panels& panels, const Sweep& sweep) {
  // So many places, and a stretch of at most so many weights, stay in the cache together.
  constexpr size_t kBlock = 240;
  constexpr int kMostWeights = 48 << 10;
  const bool together =
      sweep.out_stride == 0 && panels.parts * panels.depth * PanelWidth() <= kMostWeights;
  const int step = together ? panels.parts : 1;
  for (size_t place = 0; place < sweep.in_places.size(); place += kBlock) {
    const float* weights = panels.values.data();
    for (int column = 0; column < panels.columns; column += PanelWidth()) {
      const int columns = std::min(PanelWidth(), panels.columns - column);
      for (int part = 0; part < panels.parts; part += step) {
        const ptrdiff_t size = hwy::RoundUpTo(columns, kLanes) * step * panels.depth;
        const float* next = weights + size;
        const ptrdiff_t rest = panels.values.data() + panels.values.size() - next;
        Run<kPanel>({weights, column, columns, part, part + step, panels.depth, next,
                     next + std::clamp<ptrdiff_t>(rest - kLineFloats, 0, size)},
                    sweep, place, std::min(place + kBlock, sweep.in_places.size()));
        weights = next;
      }
    }
  }
}

void Summarise(const float* in, int64_t positions, int64_t channels, float* means, float* least,
               float* most) {
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const size_t width = channels - channel;
    Vector total = hn::Zero(kTag);
    Vector low = hn::LoadN(kTag, in + channel, width);
    Vector high = low;
    // Sums of a few at a time lose fewer digits than one long one.
    constexpr int64_t kRun = 64;
    for (int64_t first = 0; first < positions; first += kRun) {
      Vector sum = hn::Zero(kTag);
      for (int64_t position = first; position < std::min(first + kRun, positions); ++position) {
        const Vector value = hn::LoadN(kTag, in + (position * channels) + channel, width);
        sum = hn::Add(sum, value);
        low = hn::Min(low, value);
        high = hn::Max(high, value);
      }
      total = hn::Add(total, sum);
    }
    hn::StoreN(hn::Div(total, hn::Set(kTag, positions)), kTag, means + channel, width);
    hn::StoreN(low, kTag, least + channel, width);
    hn::StoreN(high, kTag, most + channel, width);
  }
}

}  // namespace
}  // namespace dxp::inline graph::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dxp::inline graph {

HWY_EXPORT(PanelWidth);
HWY_EXPORT(Lanes);
HWY_EXPORT(MultiplyPanels);
HWY_EXPORT(Summarise);

Panels::Panels(const float* weights, int parts, int depth, int columns)
    : parts(parts), depth(depth), columns(columns) {
  const int width = HWY_DYNAMIC_DISPATCH(PanelWidth)();
  const int lanes = HWY_DYNAMIC_DISPATCH(Lanes)();
  const size_t rows = static_cast<size_t>(parts) * depth;
  values.resize(rows * hwy::RoundUpTo(columns, lanes));
  float* next = values.data();
  for (int column = 0; column < columns; column += width) {
    const int count = std::min(width, columns - column);
    for (size_t row = 0; row < rows; ++row, next += hwy::RoundUpTo(count, lanes))
      std::copy_n(weights + (row * columns) + column, count, next);
  }
}

void Multiply(const Panels& panels, const Sweep& sweep) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(panels, sweep);
}

void SummariseChannels(const float* in, int64_t positions, int64_t channels, float* means,
                       float* least, float* most) {
  HWY_DYNAMIC_DISPATCH(Summarise)(in, positions, channels, means, least, most);
}

}  // namespace dxp::inline graph
#endif
