#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

namespace dxp::inline coverage {

// The range of each neuron of one model on ordinary inputs. A neuron that has had no finite value
// has low > high, and no features that depend on a range.
struct Profile {
  std::vector<float> low;
  std::vector<float> high;
  std::vector<int> layers;  // How many neurons each has, in order.

  explicit Profile(size_t neurons = 0)
      : low(neurons, std::numeric_limits<float>::max()),
        high(neurons, std::numeric_limits<float>::lowest()) {}

  void Widen(std::span<const float> neurons) {
    for (size_t i = 0; i < low.size(); ++i) {
      if (!std::isfinite(neurons[i])) continue;
      low[i] = std::min(low[i], neurons[i]);
      high[i] = std::max(high[i], neurons[i]);
    }
  }
};

}  // namespace dxp::inline coverage
