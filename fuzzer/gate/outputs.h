#pragma once

// A ruling for people and for programs. docs/gate.md has the formats.

#include "fuzzer/gate/ruling.h"

namespace dxp {

void PrintRuling(const GateRuling& ruling, const Options& options);
std::string RulingAsJson(const GateRuling& ruling, const Options& options);
std::string RulingAsJunit(const GateRuling& ruling, const Options& options);

// Whether a file's text is such an output.
bool IsRulingJson(const std::string& text);
bool IsRulingJunit(const std::string& text);

}  // namespace dxp
