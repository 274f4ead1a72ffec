#pragma once

// Reports and exports are passed on to other people, so they name no absolute path.

#include <string>

namespace dxp {

// Rewrites each absolute path in a command line or a message to start at the working folder. One
// that shares only the root with that folder starts at ~ if it can. A command still runs. Words
// such as "/conv1/Conv", whose first part is no folder, stay as they are.
std::string WithRelativePaths(std::string_view text);

}  // namespace dxp
