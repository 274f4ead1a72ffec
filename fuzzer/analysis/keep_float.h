#pragma once

// Chooses the layers of a quantised model to keep in float.

#include "fuzzer/analysis/model_pair.h"

namespace dxp::analysis {

struct FloatSample {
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
size_t AffordableSamples(const Harness& harness, const ModelPair& pair);

// Adds the layer that mends most, until four in five findings are gone or it has eight, and then
// drops any that is not needed for that.
FloatPlan PlanFloat(const Harness& harness, const ModelPair& pair,
                    const std::vector<FloatSample>& findings);

// Writes the suspect with these nodes of the reference in float, and counts the findings that its
// own runtime then no longer shows. Nothing unless both are ONNX files that Python can edit.
std::optional<size_t> CountMendedInRuntime(const Harness& harness, const ModelPair& pair,
                                           const std::vector<std::string>& nodes,
                                           const std::vector<FloatSample>& findings);

}  // namespace dxp::analysis
