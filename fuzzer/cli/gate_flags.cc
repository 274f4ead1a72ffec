#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> GateFlags() { return {}; }

}  // namespace dxp
