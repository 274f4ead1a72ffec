#include "fuzzer/cli/main.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  return dxp::InitializeLibFuzzer(argc, argv);
}
