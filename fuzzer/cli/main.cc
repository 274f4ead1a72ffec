#include "fuzzer/cli/main.h"

#include <dlfcn.h>
#include <malloc.h>
#include <tbb/scalable_allocator.h>

#include "fuzzer/cli/commands.h"
#include "fuzzer/cli/help.h"
#include "fuzzer/supervise/child_process.h"

namespace dxp::inline cli {

int Main(int argc, char** argv) {
#ifdef __GLIBC__
  // Every batch frees and takes the same large buffers. To give them back each time costs more
  // than some models do.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
  // TBB's allocator keeps freed buffers too. Once the heap is this large, it gives them back.
  if (void* set_mode = dlsym(RTLD_DEFAULT, "scalable_allocation_mode")) {
    reinterpret_cast<decltype(&scalable_allocation_mode)>(set_mode)(TBBMALLOC_SET_SOFT_HEAP_LIMIT,
                                                                    intptr_t{1} << 30);
  }
  return supervise::ExitCodeFrom([&] {
    if (argc > 1) return RunCommand(ParseArguments({argv + 1, argv + argc}));
    std::fputs(Help().c_str(), stderr);
    return config::kExitBadInput;
  });
}

}  // namespace dxp::inline cli
