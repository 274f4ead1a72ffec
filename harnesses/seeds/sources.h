// Walks the data sets, folders and files that hold seeds.
#pragma once

#include "harnesses/seeds/seeds.h"

namespace dxp {

// Turns a file into at most so many samples.
using SampleReader = std::function<void(const SampleSource&, size_t, const TakeSamples&)>;

// `settle` is called with all samples so far, after each file or part of one. Throws an InputError
// if there are none.
std::vector<Sample> WalkSources(const SeedSources& sources, const Messages& messages,
                                const SampleReader& read,
                                const std::function<void(std::vector<Sample>&)>& settle);

}  // namespace dxp
