#pragma once

// The flags of cli/strategy_flags.cc.

namespace dxp {

struct StrategyOptions {};

}  // namespace dxp
