#pragma once

#include <memory>
#include <string_view>

#include "harnesses/models/runtimes/onnx_calls.h"

namespace dxp::inline runtimes {

// Opens the untouched file in ONNX Runtime, on the CPU and on the calling thread. Of the spec's
// options, `opt` is the level of graph optimisation and dotted keys are session config entries.
// If the model `loops`, each run has a time limit.
std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& spec, const onnx::Ports& ports, bool loops);

// Runs parts of a file that OpenRuntime has opened before, likewise.
PrefixRunner RunnerOfPrefixes(const ModelSpec& spec, const Feed& feed);

}  // namespace dxp::inline runtimes
