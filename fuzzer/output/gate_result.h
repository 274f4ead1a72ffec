// The gate's result for people and for programs. docs/gate.md has the formats. `settings` are for
// the commands that replay findings.
#pragma once

#include "fuzzer/analysis/gate.h"

namespace dxp::output {

void PrintGateResult(const analysis::GateResult& result, const config::HarnessConfig& settings);
std::string GateResultAsJson(const analysis::GateResult& result);
std::string GateResultAsJunit(const analysis::GateResult& result,
                              const config::HarnessConfig& settings);

// Whether a file's text is such an output.
bool IsGateJson(const std::string& text);
bool IsGateJunit(const std::string& text);

}  // namespace dxp::output
