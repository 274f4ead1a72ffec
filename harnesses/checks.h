// Checks at start-up for models and settings with which every finding would be false.
#pragma once

#include "harnesses/harness.h"

namespace dxp::inline harnesses {

// Throws an InputError if a model is not deterministic or its input is scaled twice, or if the
// reference ignores its input. Warns if a model's gradient is zero everywhere.
void CheckModels(const Harness& harness, const Probes& probes, const ProbeRunner& run,
                 const Messages& messages);

// What is likely wrong when most seeds already disagree. It tries the usual mistakes in
// preprocessing on each model, and names one that makes the models agree.
std::string DiagnoseDisagreement(const Harness& harness, const std::vector<RootPtr>& roots);

// Tries the same mistakes on the reference. Returns a sentence, after a space, on one with which it
// gives many more of the true labels, or else "".
std::string DiagnoseInaccuracy(const Harness& harness, const std::vector<RootPtr>& roots,
                               const std::vector<int>& truths);

}  // namespace dxp::inline harnesses
