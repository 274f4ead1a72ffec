#pragma once

// Chooses the layers of a quantised model to keep in float.

#include "fuzzer/review/blame.h"

namespace dxp {

struct Sighting {
  Values input;
  Reference seed;
};

struct FloatPlan {
  struct Step {
    size_t site = 0;
    size_t mended = 0;  // With this site and those before it in float.
  };

  std::vector<Step> steps;
  size_t tried = 0;  // The findings that our graphs show too.
};

// How many findings a plan for this pair can afford to try.
size_t AffordableSightings(const Harness& harness, const Pair& pair);

// Adds the layer that mends most, until four in five findings are gone, and then drops any that
// is not needed for that.
FloatPlan PlanFloat(const Harness& harness, const Pair& pair,
                    const std::vector<Sighting>& findings);

}  // namespace dxp
