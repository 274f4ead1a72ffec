#pragma once

// Reads what campaigns have left under an artifact prefix, all shards together.

#include "fuzzer/triage/log_format.h"

namespace dxp {

// The logs under a prefix that exist: findings.jsonl and each findings.SHARD.jsonl, sorted.
std::vector<Path> LogsOf(const std::string& prefix);

// The prefix that a path names: a folder, a log, or an artifact.
std::string PrefixOf(const Path& path);

// Throws an InputError if -exact_artifact_path names a file that holds anything but an artifact.
void CheckExactPath(const Path& file, const Harness& harness);

struct Logged {
  Path file;
  LogLine line;
};

// Each artifact that the logs name, once. Throws an InputError.
std::vector<Logged> ReadLogs(const std::string& prefix);

}  // namespace dxp
