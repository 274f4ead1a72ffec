#pragma once

// Replays the artifacts under a prefix on today's models, in a process that may die of them.

#include <optional>

#include "fuzzer/gate/rechecker.h"

namespace dxp {

struct Replayed {
  std::vector<Rechecked> findings;  // Those that the logs name, and then any others beside them.
  std::string models_hash;          // As a campaign's record has it; empty if loading was fatal.
  std::string fatal;                // How a model died then.
};

// The prefix of the folder, log or prefix that -flag names. Throws an InputError if no campaign
// can have left it. An empty folder is a campaign that found nothing.
std::string FindPrefix(const std::string& flag, const std::string& place);

// The models are loaded even if there is nothing to replay. One input at a time is in memory for
// each thread. Nothing if a signal came. Throws an InputError if a model or an artifact is bad.
std::optional<Replayed> Recheck(const Options& options, const std::string& prefix);

}  // namespace dxp
