#include "fuzzer/cli/flags.h"
#include "fuzzer/commands/commands.h"
#include "fuzzer/report/console.h"
#include "fuzzer/watch.h"

// NOLINTNEXTLINE(bugprone-exception-escape): only printing the error itself can still throw.
int main(int argc, char** argv) {
  try {
    if (argc > 1) return dxp::RunCommand(dxp::ParseArguments({argv + 1, argv + argc}));
    std::fputs(dxp::Help().c_str(), stderr);
  } catch (const dxp::InputError& error) {
    dxp::Say("ERROR: {}", error.what());
  } catch (const std::bad_alloc&) {
    dxp::Say("ERROR: out of memory. Lower -max_seeds, -batch or -threads.");
    return dxp::kExitMemory;
  } catch (const std::exception& error) {
    dxp::Say("ERROR: unexpected failure: {}", dxp::FirstLine(error.what()));
  }
  return dxp::kExitBadInput;
}
