#include "fuzzer/dxp_libfuzzer.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  return dxp::InitializeLibFuzzer(argc, argv);
}
