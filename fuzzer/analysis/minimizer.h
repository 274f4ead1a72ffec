#pragma once

// Moves a finding toward its seed, for as long as its bucket holds and it reaches the least margin.

#include <functional>

#include "harnesses/finding.h"

namespace dxp::analysis {

struct MinimizeLimits {
  size_t runs = 0;  // Inputs that the runtimes may judge.
  std::function<bool()> stopped = [] { return false; };
};

// As many runs as take about a second on small models, and no fewer than large ones need.
size_t UsualMinimizeRuns(const Harness& harness);

// No change is added, and the largest does not grow. The same finding and limits give the same
// result.
Finding Minimize(const Harness& harness, const Region& region, Finding finding,
                 const MinimizeLimits& limits);

}  // namespace dxp::analysis
