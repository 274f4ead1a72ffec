// The help, the man page and shell completion, made from the table of flags so that they follow it.
#pragma once

#include <string>
#include <vector>

namespace dxp::inline cli {

std::string Help();
std::string Version();
std::string ManPage();

std::vector<std::string> Shells();

// `shell` is one of Shells.
std::string Completion(const std::string& shell);

}  // namespace dxp::inline cli
