#pragma once

// What stands between a campaign and a model that can end its process.

#include "fuzzer/state/crash_log.h"
#include "harnesses/harness.h"

namespace dxp {

// A process whose model has died starts its program anew, and comes here before it does anything
// else. Holds the inquest, and returns the exit code, or nothing if the run is to begin.
std::optional<int> ResumeAfterDeath(const Options& options);

// Loads like Load, clear of the inputs that have ended earlier processes. From then on the watch
// has its memory limit, and a death leads to an inquest. `known` takes the place of the stored
// hazards.
LoadedHarness LoadGuarded(const Options& options, const SeedSources& sources, Watch& watch,
                          const Hazards* known = nullptr);

}  // namespace dxp
