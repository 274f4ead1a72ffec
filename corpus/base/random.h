#pragma once

#include <cstddef>
#include <cstdint>

namespace dxp::inline base {

// SplitMix64. Unlike the standard distributions it gives the same numbers with every standard
// library, and a stream costs nothing to start, so each search has its own.
class Rng {
 public:
  explicit Rng(uint64_t seed) : state_(seed) {}

  // An independent stream for `key`. This one does not advance.
  Rng Fork(uint64_t key) const { return Rng(Mix(state_ ^ Mix(key + kIncrement))); }

  uint64_t Next() { return Mix(state_ += kIncrement); }

  // In [0, bound). The bound must not be 0.
  size_t Below(size_t bound) { return Next() % bound; }

  // In [0, 1).
  float Uniform() { return static_cast<float>(Next() >> 40) * 0x1p-24F; }
  float Uniform(float low, float high) { return low + ((high - low) * Uniform()); }

  bool Chance(float probability) { return Uniform() < probability; }

 private:
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static uint64_t Mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t state_;
};

}  // namespace dxp::inline base
