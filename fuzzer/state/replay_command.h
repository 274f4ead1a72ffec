// The command line that judges an artifact as its campaign did.
#pragma once

#include "fuzzer/config/harness_config.h"

namespace dxp::state {

// The flags that bear on a verdict: "-models=a.onnx,b.onnx", "-scale=1".
std::vector<std::string> VerdictFlags(const config::HarnessConfig& config);

// The same, with their paths as a stored file may hold them.
std::vector<std::string> StoredFlags(config::HarnessConfig config);

// A shell command that replays an artifact under those flags.
std::string ReplayCommand(const config::HarnessConfig& config, const Path& artifact);

}  // namespace dxp::state
