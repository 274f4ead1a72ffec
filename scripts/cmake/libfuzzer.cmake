# Sets DXP_HAS_LIBFUZZER if the compiler can link a libFuzzer target.

include(CheckCXXSourceCompiles)
include(CMakePushCheckState)

cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LINK_OPTIONS -fsanitize=fuzzer)
check_cxx_source_compiles([[
extern "C" int LLVMFuzzerTestOneInput(const unsigned char*, unsigned long) { return 0; }
]] DXP_HAS_LIBFUZZER)
cmake_pop_check_state()
