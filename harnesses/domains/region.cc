#include "harnesses/domains/region.h"

#include <algorithm>
#include <cmath>

namespace dxp {

void Region::Settle(Values& values) const {
  const float low = space_.low;
  const float high = space_.high;
  for (float& value : values) value = std::min(std::max(value, low), high);
  if (!space_.whole) return;
  // Adding this pushes the fraction out of a small number. Unlike a call, it vectorises anywhere.
  constexpr float kShift = 0x1.8p23F;
  if (std::max(-low, high) < 0x1p22F) {
    for (float& value : values) value = (value + kShift) - kShift;
  } else {
    for (float& value : values) value = std::nearbyint(value);
  }
}

}  // namespace dxp
