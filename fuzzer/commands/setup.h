#pragma once

// From options to what is under test.

#include "fuzzer/options.h"
#include "harnesses/harness.h"

namespace dxp {

// The harness file or preset, with the flags laid over it.
HarnessSpec SpecOf(const Options& options);

// A corpus folder that does not exist yet is left out.
SeedSources SourcesOf(const Options& options);

// Loads models and seeds, and checks that a finding among them would mean something.
LoadedHarness Load(const Options& options);

}  // namespace dxp
