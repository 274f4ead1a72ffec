#pragma once

#include "fuzzer/options.h"

namespace dxp {

// With the paths of VerdictFlags as a stored file may hold them.
Options WithStoredPaths(Options options);

// The flags of a run that bear on a verdict: "-models=a.onnx,b.onnx", "-scale=1".
std::vector<std::string> VerdictFlags(const Options& options);

// A shell command that replays an artifact under them.
std::string ReplayCommand(const Options& options, const Path& artifact);

}  // namespace dxp
