#pragma once

// The files of the folder `page`, as they were when the program was built.

#include <string_view>

namespace dxp {

std::string_view PageStyle();
std::string_view PageScript();

}  // namespace dxp
