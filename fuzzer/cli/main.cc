#include "fuzzer/cli/main.h"

#include "fuzzer/cli/commands.h"
#include "fuzzer/cli/help.h"
#include "fuzzer/supervise/child_process.h"
#include "fuzzer/supervise/heap.h"

namespace dxp::inline cli {

int Main(int argc, char** argv) {
  supervise::KeepFreedMemory(1024);
  return supervise::ExitCodeFrom([&] {
    if (argc > 1) return RunCommand(ParseArguments({argv + 1, argv + argc}));
    std::fputs(Help().c_str(), stderr);
    return config::kExitBadInput;
  });
}

}  // namespace dxp::inline cli
