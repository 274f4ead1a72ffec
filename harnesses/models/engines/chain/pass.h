#pragma once

// One vector's worth of inputs on its way through a chain and back.

#include "harnesses/models/engines/chain/chain.h"

namespace dxp::inline engines {

class Pass {
 public:
  // Works in memory that belongs to the thread, so a thread has one pass at a time.
  // With `fuses`, a ReLU before a pooling has no buffer; only Summarise can then read it.
  explicit Pass(const Chain& chain, bool fuses = false);

  // Fills the buffers up to `last`. There is at most one input for each lane.
  void Forward(std::span<const std::span<const float>> inputs, size_t last);

  // Turns the slopes of buffer `buffer` into those of the buffer before it.
  void StepBack(size_t buffer);

  // Turns the first buffer's slopes into gradients by the first `count` inputs. They start as 0.
  void ReadGradients(std::span<float> gradients, size_t count);

  // Value n of lane l is at n * lanes + l.
  const float* values(size_t buffer) const { return values_ + chain_.buffers[buffer].start; }
  float* slopes(size_t buffer) { return slopes_ + chain_.buffers[buffer].start; }
  size_t floats(size_t buffer) const { return chain_.buffers[buffer].size() * lanes_; }

  // For each neuron, three vectors: mean, least and largest. The next call overwrites them.
  const float* Summarise(size_t buffer, const Layer& layer);

 private:
  void StepForward(size_t step);
  bool Skips(size_t buffer) const;
  // A buffer that is skipped is the one before it, raised to this floor.
  size_t Source(size_t buffer) const { return Skips(buffer) ? buffer - 1 : buffer; }
  float Floor(size_t buffer) const { return Skips(buffer) ? 0 : -INFINITY; }

  const Chain& chain_;
  size_t lanes_;
  bool fuses_;
  float* values_;
  float* slopes_;
  float* summary_;
};

}  // namespace dxp::inline engines
