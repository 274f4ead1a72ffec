#pragma once

// Joins what campaigns have found. Nothing is reduced, and no model is needed.

#include <map>

#include "fuzzer/state/workdir.h"

namespace dxp::analysis {

// For the artifacts whose names changed: from the hash of the old name to that of the new.
using Renamed = std::map<std::string, std::string>;

struct MergedFindings {
  Renamed renamed;
  Path log;
  size_t added = 0;
  size_t total = 0;
};

// Copies each artifact that the target's logs lack, and then its line; and the crash logs, the
// findings past a cap and the campaigns' records. Throws an InputError, before it writes anything,
// if the logs are for different models.
MergedFindings MergeFindings(const std::vector<state::Workdir>& sources,
                             const state::Workdir& target, const Messages& messages);

// Adds the findings past a cap in the journals whose paths start with `from` to those of `to`.
void MergeCounted(const Path& from, const Path& to, const Renamed& renamed);

}  // namespace dxp::analysis
