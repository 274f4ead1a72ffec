// What the system tells about processes and their memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace dxp::inline base {

// Names the scope in which process numbers have a meaning: one boot of a machine, and one
// container.
const std::string& HostId();

// When a process of this host began, which tells it from a later one with its number. Nothing if it
// has ended.
std::optional<uint64_t> StartOfProcess(int pid);

// The memory of this process and of its machine, in megabytes.

struct Memory {
  size_t resident = 0;
  size_t peak = 0;
};

Memory MemoryInUse();

// The most that the process has had resident.
inline size_t PeakMegabytes() { return MemoryInUse().peak; }

// What the machine has, or the control group allows if that is less.
size_t MachineMegabytes();

// How many cores the process may use. TBB would tell, but must not start in a process that forks.
int Cores();

}  // namespace dxp::inline base
