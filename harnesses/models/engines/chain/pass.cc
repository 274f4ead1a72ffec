#include "harnesses/models/engines/chain/pass.h"

#include <hwy/aligned_allocator.h>

#include <cmath>

namespace dxp::inline engines {
namespace {

using Kind = Chain::Step::Kind;

void Softmax(const float* in, size_t floats, size_t lanes, float* out) {
  for (size_t lane = 0; lane < lanes; ++lane) {
    float most = -INFINITY;
    float sum = 0;
    for (size_t i = lane; i < floats; i += lanes) most = std::max(most, in[i]);
    for (size_t i = lane; i < floats; i += lanes) sum += out[i] = std::exp(in[i] - most);
    for (size_t i = lane; i < floats; i += lanes) out[i] /= sum;
  }
}

void SoftmaxBack(const float* out, const float* out_slope, size_t floats, size_t lanes,
                 float* in_slope) {
  for (size_t lane = 0; lane < lanes; ++lane) {
    float mean = 0;
    for (size_t i = lane; i < floats; i += lanes) mean += out[i] * out_slope[i];
    for (size_t i = lane; i < floats; i += lanes) in_slope[i] = out[i] * (out_slope[i] - mean);
  }
}

}  // namespace

Pass::Pass(const Chain& chain, bool fuses)
    : chain_(chain), lanes_(chain.kernels.lanes), fuses_(fuses) {
  thread_local hwy::AlignedVector<float> memory;
  size_t channels =
      chain.feeding.sources.size() / lanes_ + 1;  // Spare lanes' gradients go there too.

  for (const Chain::Taps& taps : chain.layers)
    channels = std::max<size_t>(channels, taps.layer.size);
  memory.resize(std::max(memory.size(), (2 * chain.floats) + (3 * channels * lanes_)));
  values_ = memory.data();
  slopes_ = values_ + chain.floats;
  summary_ = slopes_ + chain.floats;
}

void Pass::Forward(std::span<const std::span<const float>> inputs, size_t last) {
  // Spare lanes repeat an input: leftovers might be denormal, which is slow.
  std::vector<const float*> rows(lanes_, inputs[0].data());
  std::ranges::transform(inputs, rows.begin(), [](const auto& input) { return input.data(); });
  const Chain::Feeding& feeding = chain_.feeding;
  if (feeding.in_order) {
    chain_.kernels.interleave(rows.data(), feeding.sources.size(), values_);
  } else {
    float* next = values_;
    for (const int source : feeding.sources) {
      for (const float* row : rows) *next++ = row[source];
    }
  }
  chain_.kernels.scale(feeding.scales, feeding.shifts, values_, values_);
  for (size_t step = 0; step < last; ++step) StepForward(step);
}

bool Pass::Skips(size_t buffer) const {
  if (!fuses_ || buffer == 0 || buffer >= chain_.scores) return false;
  const Chain::Step& before = chain_.steps[buffer - 1];
  return before.kind == Kind::kClamp && before.clamping.step == 0 &&
         chain_.steps[buffer].kind == Kind::kPool;
}

void Pass::StepForward(size_t step) {
  if (Skips(step + 1)) return;
  const Chain::Step& plan = chain_.steps[step];
  const LaneKernels& kernels = chain_.kernels;
  const float* in = values(Source(step));
  float* out = values_ + chain_.buffers[step + 1].start;
  switch (plan.kind) {
    case Kind::kPad:
      std::fill_n(out, floats(step + 1), 0);
      for (size_t i = 0; i < plan.places.size(); ++i)
        std::copy_n(in + (i * plan.line), plan.line, out + plan.places[i]);
      return;
    case Kind::kMultiply:
      return kernels.multiply(plan.forward, in, out);
    case Kind::kClamp:
      return kernels.clamp(plan.clamping, in, floats(step), out);
    case Kind::kScale:
      return kernels.scale(plan.scales, plan.shifts, in, out);
    case Kind::kPool:
      return kernels.pool(plan.pooling, Floor(step), in, out);
    case Kind::kSoftmax:
      return Softmax(in, floats(step), lanes_, out);
  }
}

void Pass::StepBack(size_t buffer) {
  if (Skips(buffer)) return;
  const size_t step = buffer - 1;
  const Chain::Step& plan = chain_.steps[step];
  const LaneKernels& kernels = chain_.kernels;
  const float* from = slopes(buffer);
  float* to = slopes(Source(step));
  if (plan.spreading.in_channels > 0) return kernels.spread(plan.spreading, from, to);
  if (plan.kind == Kind::kMultiply || (plan.kind == Kind::kPool && !plan.pooling.tiles))
    std::fill_n(to, floats(step), 0);
  switch (plan.kind) {
    case Kind::kPad:
      for (size_t i = 0; i < plan.places.size(); ++i)
        std::copy_n(from + plan.places[i], plan.line, to + (i * plan.line));
      return;
    case Kind::kMultiply:
      return kernels.multiply(plan.backward, from, to);
    case Kind::kScale:
      return kernels.scale(plan.scales, {}, from, to);
    case Kind::kClamp:
      return kernels.clamp_back(plan.clamping, values(step), from, floats(step), to);
    case Kind::kPool:
      return kernels.pool_back(plan.pooling, Floor(step), values(Source(step)), values(buffer),
                               from, to);
    case Kind::kSoftmax:
      return SoftmaxBack(values(buffer), from, floats(step), lanes_, to);
  }
}

void Pass::ReadGradients(std::span<float> gradients, size_t count) {
  const Chain::Feeding& feeding = chain_.feeding;
  const size_t size = gradients.size() / count;
  chain_.kernels.scale(feeding.scales, {}, slopes_, slopes_);
  if (feeding.in_order) {
    std::vector<float*> rows(lanes_, summary_);
    for (size_t lane = 0; lane < count; ++lane) rows[lane] = &gradients[lane * size];
    return chain_.kernels.separate(slopes_, size, rows.data());
  }
  for (size_t i = 0; i < feeding.sources.size(); ++i) {
    for (size_t lane = 0; lane < count; ++lane) {
      const float slope = slopes_[(i * lanes_) + lane];
      gradients[(lane * size) + feeding.sources[i]] += std::isfinite(slope) ? slope : 0;
    }
  }
}

const float* Pass::Summarise(size_t buffer, const Layer& layer) {
  chain_.kernels.summarise(values(Source(buffer)), layer.size, layer.positions, Floor(buffer),
                           summary_);
  return summary_;
}

}  // namespace dxp::inline engines
