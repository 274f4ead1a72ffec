#include "fuzzer/html/assets.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wc23-extensions"
#endif

namespace dxp {
namespace {

// clang-format off
constexpr unsigned char kStyle[] = {
#embed "page/theme.css" suffix(,)
#embed "page/page.css" suffix(,)
#embed "page/elements.css" suffix(,)
#embed "page/evidence.css" suffix(,)
#embed "page/causes.css" suffix(,)
#embed "page/findings.css" suffix(,)
#embed "page/campaign.css"
};

constexpr unsigned char kScript[] = {
#embed "page/elements.js" suffix(,)
#embed "page/words.js" suffix(,)
#embed "page/planes.js" suffix(,)
#embed "page/pictures.js" suffix(,)
#embed "page/answers.js" suffix(,)
#embed "page/finding.js" suffix(,)
#embed "page/findings.js" suffix(,)
#embed "page/causes.js" suffix(,)
#embed "page/charts.js" suffix(,)
#embed "page/campaign.js" suffix(,)
#embed "page/page.js"
};
// clang-format on

}  // namespace

std::string_view PageStyle() { return {reinterpret_cast<const char*>(kStyle), sizeof(kStyle)}; }

std::string_view PageScript() { return {reinterpret_cast<const char*>(kScript), sizeof(kScript)}; }

}  // namespace dxp
