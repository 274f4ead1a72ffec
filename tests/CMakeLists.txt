find_package(GTest REQUIRED)

dxp_precompile(dxp_test_pch HEADERS <gmock/gmock.h> <gtest/gtest.h> LINK GTest::gmock)
dxp_library(dxp_test_support SOURCES support/*.cc PCH dxp_test_pch
  PUBLIC dxp_fuzzer GTest::gmock)
target_compile_definitions(dxp_test_support PRIVATE DXP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
add_executable(dxp-tests ${sources})
dxp_target(dxp-tests dxp_test_pch)
target_link_libraries(dxp-tests PRIVATE dxp_test_support GTest::gtest_main)
include(GoogleTest)
gtest_discover_tests(dxp-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# Lets the Python tests compare the model layer with PyTorch and ONNX Runtime.
add_executable(dxp-probe tools/probe.cc)
dxp_target(dxp-probe dxp_pch)
target_link_libraries(dxp-probe PRIVATE dxp_models)

# For the benchmark of the kernels against the processor's peak.
add_executable(dxp-peak tools/peak.cc)
dxp_target(dxp-peak dxp_pch)
target_link_libraries(dxp-peak PRIVATE dxp_models)

# The tests build the examples as a user would. This target only gives clang-tidy their flags.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/example*/*.cc)
add_library(dxp_example OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(dxp_example PRIVATE dxp_api)

if(DXP_HAS_LIBFUZZER)
  add_subdirectory(fuzz)
endif()
