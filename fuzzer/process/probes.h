#pragma once

// Choosing the seeds that models are tried on while they load, when some seeds are fatal.

#include "fuzzer/watch.h"
#include "harnesses/harness.h"

namespace dxp {

// A model is bound with this many calls. It makes up the inputs that it is not given.
inline constexpr size_t kProbes = 3;

// At most `most` seeds from all over the samples, and none that is `barred`. Throws an InputError
// if that leaves none.
std::vector<Input> SpreadSeeds(const std::vector<Sample>& samples, size_t most,
                               const std::function<bool(uint64_t)>& barred);

// With `plain`, the models are tried on these seeds and on nothing else.
Probes ProbesOf(const std::vector<Input>& seeds, bool plain);

// Throws an InputError if what is loaded leaves no room under the limit, since the first input to
// be run would get the blame.
void CheckRoom(size_t limit);

}  // namespace dxp
