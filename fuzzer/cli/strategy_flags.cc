#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> StrategyFlags() { return {}; }

}  // namespace dxp
