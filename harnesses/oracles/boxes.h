// A detector's answer as its users see it.

#pragma once

#include "harnesses/oracles/oracle.h"

namespace dxp::inline oracles {

// The boxes of one model's scores that reach the confidence, without those that a better one of
// their class covers. The best comes first.
std::vector<Detection> ConfidentBoxes(std::span<const float> scores, const OracleSpec& spec);

}  // namespace dxp::inline oracles
