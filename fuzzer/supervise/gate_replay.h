#pragma once

// Replays the artifacts under a prefix on today's models, in a process that may die of them.

#include <optional>

#include "fuzzer/analysis/rechecker.h"
#include "fuzzer/config/process_config.h"
#include "fuzzer/state/verdict.h"
#include "fuzzer/state/workdir.h"

namespace dxp::supervise {

struct Replayed {
  std::vector<analysis::Rechecked>
      findings;              // Those that the logs name, and then any others beside them.
  std::string models_hash;   // As a campaign's record has it; empty if loading was fatal.
  std::string fatal;         // How a model died then.
  state::Verdicts verdicts;  // From the artifacts and their seeds, if there are any.
};

// The models are loaded even if there is nothing to replay. One input at a time is in memory for
// each thread. Nothing if a signal came. Throws an InputError if a model or an artifact is bad.
std::optional<Replayed> ReplayForGate(const config::RunConfig& run, const state::Workdir& workdir);

}  // namespace dxp::supervise
