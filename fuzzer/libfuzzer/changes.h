// Mutations of the very units that libFuzzer chooses. They need no model, and both stay inside the
// budget of the parent's root. A parent is a root, or a mutant within today's budget.
#pragma once

#include "harnesses/harness.h"

namespace dxp::libfuzzer {

// A random valid change.
Input Nudge(const Harness& harness, const Input& parent, Rng& rng);

// Gives a stretch of the parent the change that the donor has there. Nothing if the donor is a
// root, or was changed in another way.
std::optional<Input> Splice(const Harness& harness, const Input& parent, const Input& donor,
                            Rng& rng);

}  // namespace dxp::libfuzzer
