// The inputs that have ended a process, so that no later one runs them again. They have a log of
// their own, since the log of findings has caps. docs/formats.md has the fields.
#pragma once

#include "fuzzer/config/process_config.h"
#include "harnesses/finding.h"

namespace dxp::state {

// The inputs of all shards that are fatal to these models under these settings and limits.
// `models` is a hash of the models' files.
config::SkipList ReadSkipList(const config::RunConfig& run, uint64_t models,
                              const Messages& messages = {});

// `input` is null if the process died of the noise that models are checked with as they load.
// `finding` says whether a runtime failed on it.
void LogCrash(const config::RunConfig& run, uint64_t models, Failure failure, const Input* input,
              bool finding);

}  // namespace dxp::state
