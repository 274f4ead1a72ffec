// Tells whether the process that left a file behind still runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dxp {

// Names the scope in which process numbers have a meaning: one boot of a machine, and one
// container.
const std::string& HostId();

// When a process of this host began, which tells it from a later one with its number. Nothing if it
// has ended.
std::optional<uint64_t> StartOfProcess(int pid);

}  // namespace dxp
