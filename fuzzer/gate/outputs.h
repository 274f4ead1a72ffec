#pragma once

// A ruling for people and for programs. docs/gate.md has the formats.

#include "fuzzer/gate/ruling.h"

namespace dxp {

void PrintRuling(const Ruling& ruling, const Options& options);
std::string RulingAsJson(const Ruling& ruling, const Options& options);
std::string RulingAsJunit(const Ruling& ruling, const Options& options);

}  // namespace dxp
