// The gate's result for people and for programs. docs/gate.md has the formats. `settings` are for the
// commands that replay findings.
#pragma once

#include "fuzzer/analysis/gate.h"

namespace dxp {

void PrintGateResult(const GateResult& result, const HarnessConfig& settings);
std::string GateResultAsJson(const GateResult& result);
std::string GateResultAsJunit(const GateResult& result, const HarnessConfig& settings);

// Whether a file's text is such an output.
bool IsGateJson(const std::string& text);
bool IsGateJunit(const std::string& text);

}  // namespace dxp
