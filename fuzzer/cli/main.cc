#include "fuzzer/cli/main.h"

#include <malloc.h>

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
  return supervise::ExitCodeFrom([&] {
    if (argc > 1) return RunCommand(ParseArguments({argv + 1, argv + argc}));
    std::fputs(Help().c_str(), stderr);
    return config::kExitBadInput;
  });
}

}  // namespace dxp::inline cli
