#pragma once

// Joins what campaigns have found. Nothing is reduced, and no model is needed.

#include <map>

#include "corpus/base/files.h"

namespace dxp {

// For the artifacts whose names changed: from the hash of the old name to that of the new.
using Renamed = std::map<std::string, std::string>;

// Copies each artifact that the target's logs lack, and then its line; and the hazards, the
// findings past a cap and the campaigns' records. Throws an InputError, before it writes anything,
// if the logs are for different models.
Renamed MergeFindings(const std::vector<std::string>& prefixes, const std::string& target);

// Adds the findings past a cap in the journals whose paths start with `from` to those of `to`.
void MergeCounted(const Path& from, const Path& to, const Renamed& renamed);

}  // namespace dxp
