// Checks at start-up for models and settings with which every finding would be false.
#pragma once

#include "harnesses/harness.h"

namespace dxp {

// Throws an InputError if a model is not deterministic or ignores its input, and warns if its
// gradient is zero everywhere.
void CheckModels(const Harness& harness, const Probes& probes, const ProbeRunner& run,
                 const Messages& messages);

// What is likely wrong when most seeds already disagree. It tries the usual slips in preprocessing
// on each model, and names one that makes the models agree.
std::string DiagnoseDisagreement(const Harness& harness, const std::vector<RootPtr>& roots);

}  // namespace dxp
