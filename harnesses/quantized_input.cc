#include "harnesses/quantized_input.h"

#include <algorithm>
#include <cmath>

#include "harnesses/models/api/input_fit.h"

namespace dxp::inline harnesses {
namespace {

double At(const std::vector<double>& numbers, size_t channel, double otherwise) {
  return numbers.empty() ? otherwise : numbers[channel % numbers.size()];
}

// What the steps make of the space's range, in all channels.
Interval After(const Preprocessing& steps, double scale, const Space& space) {
  Interval all{INFINITY, -INFINITY};
  for (size_t i = 0; i < std::max({size_t{1}, steps.mean.size(), steps.std.size()}); ++i) {
    for (const double value : {space.low, space.high}) {
      const double result = ((value * scale) - At(steps.mean, i, 0)) / At(steps.std, i, 1);
      all = {std::min(all.low, result), std::max(all.high, result)};
    }
  }
  return all;
}

}  // namespace

bool NeedsQuantizing(const Consumer& model, const std::vector<Consumer>& all, const Space& space) {
  const Port& port = model.port;
  const Preprocessing& steps = model.spec.preprocessing;
  if (!port.scale) return false;
  const Interval codes = RangeOfType(port);
  const Interval as_codes = After(steps, steps.scale.value_or(1), space);
  if (!(as_codes.low >= codes.low - 1 && as_codes.high <= codes.high + 1)) return true;

  const bool shared_with_float = std::ranges::any_of(all, [&](const Consumer& other) {
    const Preprocessing& theirs = other.spec.preprocessing;
    return !other.port.whole() && theirs.scale == steps.scale && theirs.mean == steps.mean &&
           theirs.std == steps.std;
  });
  const bool untouched = steps.scale.value_or(1) == 1 && steps.mean.empty() && steps.std.empty();
  if (untouched && !shared_with_float) return !space.whole;

  // Whole numbers use much of their type, and would be clipped if they were taken as real values.
  constexpr double kFewestCodes = 64;
  if (as_codes.high - as_codes.low < kFewestCodes || (untouched && !space.whole)) return true;
  const Interval real = After(steps, steps.scale.value_or(UsualScale(port, space.kind)), space);
  const double kept = std::min(real.high, (codes.high - port.zero_point) * *port.scale) -
                      std::max(real.low, (codes.low - port.zero_point) * *port.scale);
  return kept > (shared_with_float ? 0.1 : 0.9) * (real.high - real.low);
}

}  // namespace dxp::inline harnesses
