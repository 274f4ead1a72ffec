// Loads models that may crash or hang, and starts the program anew after one has.
#pragma once

#include "fuzzer/supervise/watchdog.h"

namespace dxp::supervise {

// A model is bound with this many calls. It makes up the inputs that it is not given.
inline constexpr size_t kProbes = 3;

// At most `most` seeds from all over the samples, and none that is `skipped`. Throws an InputError
// if that leaves none.
std::vector<Input> SpreadSeeds(const std::vector<Sample>& samples, size_t most,
                               const std::function<bool(uint64_t)>& skipped);

// With `plain`, the models are tried on these seeds and on nothing else.
Probes ProbesOf(const std::vector<Input>& seeds, bool plain);

// Throws an InputError if what is loaded leaves no room under the limit, since the first input to
// be run would get the blame.
void CheckRoom(size_t limit);

// A process whose model has died starts its program anew, and comes here before it does anything
// else. It finds the input to blame, and returns the exit code, or nothing if the run is to go on.
std::optional<int> ResumeAfterCrash(const config::RunConfig& run);

// Loads the models and seeds without running an input of the skip list. With `read_skips`, that
// list is first read from the crash log into `run`. From then on the watchdog has its memory limit,
// and a crash leads to a search for its input.
LoadedHarness LoadGuarded(config::RunConfig& run, const SeedSources& sources, Watchdog& watchdog,
                          bool read_skips = true);

}  // namespace dxp::supervise
