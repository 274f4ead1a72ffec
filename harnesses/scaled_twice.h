// A model that scales its own input sees hardly any of it if the preprocessing scales it too. All
// seeds then get much the same answer, and a search finds nothing however much the models differ.
#pragma once

#include "harnesses/harness.h"

namespace dxp {

// Throws an InputError that names the model and the setting to change.
void CheckScaledOnce(const Harness& harness, const Probes& probes, const ProbeRunner& run);

}  // namespace dxp
