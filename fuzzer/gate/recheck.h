#pragma once

// Replays the artifacts under a prefix on today's models.

#include <optional>

#include "fuzzer/options.h"

namespace dxp {

struct Rechecked {
  Path file;
  std::string seed;
  std::string was;     // Its bucket in the log; empty if no log names it.
  std::string bucket;  // Empty if it is no finding now.
  float margin = 0;
  std::string answers;  // "a.onnx says 7, b.onnx says 2 (margin 3.14)"
};

// The prefix of the folder, log or prefix that -flag names. Throws an InputError if no campaign
// can have left it. An empty folder is a campaign that found nothing.
std::string FindPrefix(const std::string& flag, const std::string& place);

// Those that the logs name, and then any others beside them. One input at a time is in memory for
// each thread. Nothing if a signal came. Throws an InputError if an artifact cannot be read.
std::optional<std::vector<Rechecked>> Recheck(const Options& options, const std::string& prefix);

}  // namespace dxp
