#pragma once

// One vector's worth of inputs on its way through a chain and back.

#include "harnesses/models/chain/chain.h"

namespace dxp {

class Pass {
 public:
  // Works in memory that belongs to the thread, so a thread has one pass at a time.
  explicit Pass(const Chain& chain);

  // Fills the buffers up to `last`. There is at most one input for each lane.
  void Forward(std::span<const std::span<const float>> inputs, size_t last);

  // Turns the slopes of buffer `buffer` into those of the buffer before it.
  void StepBack(size_t buffer);

  // Adds a lane's slopes of the first buffer to a gradient by the input.
  void ReadGradient(size_t lane, std::span<float> gradient);

  // Value n of lane l is at n * lanes + l.
  const float* values(size_t buffer) const { return values_ + chain_.buffers[buffer].start; }
  float* slopes(size_t buffer) { return slopes_ + chain_.buffers[buffer].start; }
  size_t floats(size_t buffer) const { return chain_.buffers[buffer].size() * lanes_; }

  // For each neuron, three vectors: mean, least and largest. The next call overwrites them.
  const float* Summarise(size_t buffer, const Layer& layer);

 private:
  void StepForward(size_t step);

  const Chain& chain_;
  size_t lanes_;
  float* values_;
  float* slopes_;
  float* summary_;
};

}  // namespace dxp
