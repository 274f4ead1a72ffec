#pragma once

// The man page and shell completion, made from the table of flags so that they follow it.

#include <string>
#include <vector>

namespace dxp {

std::string ManPage();

std::vector<std::string> Shells();

// `shell` is one of Shells.
std::string Completion(const std::string& shell);

}  // namespace dxp
