#include "fuzzer/cli/flags.h"
#include "fuzzer/commands/commands.h"
#include "fuzzer/main.h"
#include "fuzzer/report/console.h"
#include "fuzzer/watch.h"

namespace dxp {

int Main(int argc, char** argv) {
  try {
    if (argc > 1) return RunCommand(ParseArguments({argv + 1, argv + argc}));
    std::fputs(Help().c_str(), stderr);
  } catch (const InputError& error) {
    Say("ERROR: {}", error.what());
  } catch (const std::bad_alloc&) {
    Say("ERROR: out of memory. Lower -max_seeds, -batch or -threads.");
    return kExitMemory;
  } catch (const std::exception& error) {
    Say("ERROR: unexpected failure: {}", FirstLine(error.what()));
  }
  return kExitBadInput;
}

}  // namespace dxp
