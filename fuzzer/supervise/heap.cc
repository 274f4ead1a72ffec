#include "fuzzer/supervise/heap.h"

#include <dlfcn.h>
#include <malloc.h>
#include <tbb/scalable_allocator.h>

#include <cstdint>

namespace dxp::supervise {

void KeepFreedMemory(size_t megabytes) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
  // Only a program that was built from source allocates through TBB.
  if (void* set_mode = dlsym(RTLD_DEFAULT, "scalable_allocation_mode")) {
    reinterpret_cast<decltype(&scalable_allocation_mode)>(set_mode)(
        TBBMALLOC_SET_SOFT_HEAP_LIMIT, static_cast<intptr_t>(megabytes << 20));
  }
}

}  // namespace dxp::supervise
