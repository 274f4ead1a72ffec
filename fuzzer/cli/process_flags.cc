#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> ProcessFlags() { return {}; }

}  // namespace dxp
