#pragma once

// Every batch frees and takes the same large buffers. To give them back to the system each time
// costs more than some models do, and to keep them all would double the memory.

#include <cstddef>

namespace dxp::supervise {

// Lets the allocator keep freed buffers while the heap is smaller than this.
void KeepFreedMemory(size_t megabytes);

}  // namespace dxp::supervise
