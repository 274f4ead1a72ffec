// Looks at each model by itself, so that models which do not yet suit each other can be examined.
#pragma once

#include <string>
#include <vector>

#include "harnesses/harness.h"

namespace dxp::inline harnesses {

struct Inspection {
  ModelSpec spec;
  Port declared;
  // Missing if the model declares no input shape and there are no seeds, or if it fails to run.
  std::optional<Space> space;
  std::optional<ModelInfo> info;
  std::string problem;  // Why they are missing.
};

// Uses the seeds if there are any, else noise. Throws an InputError if a file cannot be loaded.
std::vector<Inspection> Inspect(const HarnessSpec& spec, SeedSources sources,
                                const Messages& messages);

// A model's input, output, layers and neurons, and why it is a black box if it is.
std::string Describe(const Inspection& inspection);

}  // namespace dxp::inline harnesses
