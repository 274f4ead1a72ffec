#pragma once

// The memory of this process and of its machine, in megabytes.

#include <cstddef>

namespace dxp {

struct Memory {
  size_t resident = 0;
  size_t peak = 0;
};

Memory MemoryInUse();

// The most that the process has had resident.
inline size_t PeakMegabytes() { return MemoryInUse().peak; }

// What the machine has, or the control group allows if that is less.
size_t MachineMegabytes();

}  // namespace dxp
