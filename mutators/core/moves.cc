#include "mutators/core/moves.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace dxp::inline mutator_core {
namespace {

float Clamp(const Box& box, size_t i, float value) {
  return std::min(std::max(value, box.low[i]), box.high[i]);
}

// Several partial sums, so that the compiler may use vectors without reordering anything.
template <typename Term>
float Sum(size_t count, const Term& term) {
  std::array<float, 16> sums{};
  size_t i = 0;
  for (; i + sums.size() <= count; i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += term(i + lane);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

}  // namespace

void Step(const Box& box, const Point& direction, float stride, Point& point) {
  const float length = stride * box.radius;
  for (size_t i = 0; i < point.size(); ++i) {
    const float move = (direction[i] > 0 ? length : 0) - (direction[i] < 0 ? length : 0);
    point[i] = Clamp(box, i, point[i] + move);
  }
}

void Add(const Box& box, const Point& direction, double rate, Point& point) {
  for (size_t i = 0; i < point.size(); ++i)
    point[i] = Clamp(box, i, point[i] + (rate * direction[i]));
}

float Reach(const Box& box, const Point& gradient, float sign, const Point& point) {
  return Sum(point.size(), [&](size_t i) {
    const float slope = sign * gradient[i];
    return std::max(slope * (box.high[i] - point[i]), slope * (box.low[i] - point[i]));
  });
}

float Gain(const Point& gradient, const Point& from, const Point& to) {
  return Sum(from.size(), [&](size_t i) { return gradient[i] * (to[i] - from[i]); });
}

// Parameters that hit the box give less than was asked of them, so the rest try again.
void Shift(const Box& box, const Point& gradient, float change, Point& point) {
  constexpr int kRounds = 4;
  const float enough = std::abs(change) / 50;
  for (int round = 0; round < kRounds && std::abs(change) > enough; ++round) {
    const float power = Sum(point.size(), [&](size_t i) {
      const float slope = gradient[i] * change;
      const float room =
          std::max(slope * (box.high[i] - point[i]), slope * (box.low[i] - point[i]));
      return room > 0 ? gradient[i] * gradient[i] : 0;
    });
    const float rate = change / power;
    if (!std::isfinite(rate)) return;
    const Point from = point;
    for (size_t i = 0; i < point.size(); ++i) {
      point[i] = Clamp(box, i, from[i] + (rate * gradient[i]));
    }
    change -= Gain(gradient, from, point);
  }
}

void Snap(const Box& box, Point& point) {
  if (box.grain == 0) return;
  // Adding 2^23 leaves a float no bits for a fraction. Unlike a call to round, it uses vectors.
  const float shift = 0x1.8p23F * box.grain;
  for (size_t i = 0; i < point.size(); ++i) point[i] = Clamp(box, i, (point[i] + shift) - shift);
}

void Jitter(const Box& box, float stride, Rng& rng, Point& point) {
  // A byte of randomness is enough for a parameter.
  std::vector<uint64_t> bits((point.size() + 7) / 8);
  for (uint64_t& word : bits) word = rng.Next();
  const auto* noise = reinterpret_cast<const signed char*>(bits.data());
  const float unit = stride * box.radius / 127.5F;
  for (size_t i = 0; i < point.size(); ++i) {
    point[i] = Clamp(box, i, point[i] + (unit * (noise[i] + 0.5F)));
  }
}

void Patch(const Box& box, float share, float stride, Rng& rng, Point& point) {
  if (point.empty()) return;
  const int64_t rows = box.grid[0];
  const int64_t columns = box.grid[1];
  const int64_t depth = box.grid[2];
  const float area = share * rows * columns;
  const int64_t height = std::clamp<int64_t>(std::lround(std::sqrt(area)), 1, rows);
  const int64_t width = std::clamp<int64_t>(std::lround(area / height), 1, columns);
  const size_t top = rng.Below(rows - height + 1);
  const size_t left = rng.Below(columns - width + 1);
  for (int64_t channel = 0; channel < depth; ++channel) {
    const float move = (rng.Chance(0.5F) ? stride : -stride) * box.radius;
    for (size_t row = top; row < top + height; ++row) {
      for (size_t column = left; column < left + width; ++column) {
        const size_t i = (((row * columns) + column) * depth) + channel;
        point[i] = Clamp(box, i, point[i] + move);
      }
    }
  }
}

Point Between(const Box& box, Point from, Point to, float share) {
  Snap(box, from);
  Snap(box, to);
  Point point(from.size());
  for (size_t i = 0; i < point.size(); ++i) {
    constexpr uint32_t kGoldenRatio = 0x9e3779b9;
    const float dither = (static_cast<uint32_t>(i * kGoldenRatio) * 0x1p-32F) - 0.5F;
    const float value = from[i] + (share * (to[i] - from[i])) + (box.grain * dither);
    point[i] = std::min(std::max(value, std::min(from[i], to[i])), std::max(from[i], to[i]));
  }
  return point;
}

void Blend(const Point& gradient, float weight, float keep, Point& momentum) {
  momentum.resize(gradient.size());
  float scale = weight / Sum(gradient.size(), [&](size_t i) { return std::abs(gradient[i]); });
  if (!std::isfinite(scale)) scale = 0;
  for (size_t i = 0; i < gradient.size(); ++i) {
    momentum[i] = (keep * momentum[i]) + (scale * gradient[i]);
  }
}

}  // namespace dxp::inline mutator_core
