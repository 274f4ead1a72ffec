#pragma once

#include "fuzzer/options.h"

namespace dxp {

// The flags of a run that bear on a verdict: "-models=a.onnx,b.onnx", "-scale=1".
std::vector<std::string> VerdictFlags(const Options& options);

// A shell command that replays an artifact under them.
std::string ReplayCommand(const Options& options, const Path& artifact);

}  // namespace dxp
