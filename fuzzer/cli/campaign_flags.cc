#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> CampaignFlags() { return {}; }

}  // namespace dxp
