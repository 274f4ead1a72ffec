find_package(GTest REQUIRED)

dxp_precompile(dxp_test_pch HEADERS <gmock/gmock.h> <gtest/gtest.h> LINK GTest::gmock)
dxp_folder(tests/support USES fuzzer/cli PCH dxp_test_pch LINK GTest::gmock)
target_compile_definitions(dxp_tests_support PRIVATE DXP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
add_executable(dxp-tests ${sources})
dxp_target(dxp-tests dxp_test_pch)
target_include_directories(dxp-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(dxp-tests PRIVATE dxp_tests_support GTest::gmock_main absl::strings)
include(GoogleTest)
gtest_discover_tests(dxp-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# Lets the Python tests compare the model layer with PyTorch and ONNX Runtime.
add_executable(dxp-probe tools/probe.cc tools/conformance.cc)
set_source_files_properties(tools/conformance.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(dxp-probe PRIVATE ${PROJECT_SOURCE_DIR})
dxp_target(dxp-probe dxp_pch)
target_link_libraries(dxp-probe PRIVATE dxp_harnesses_models_load dxp::torch dxp_onnx_schema)

# A CUDA device for the tests, which preload it.
add_library(stand-in-gpu MODULE tools/stand_in_gpu.cc)
set_target_properties(stand-in-gpu PROPERTIES DEFINE_SYMBOL "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
dxp_target(stand-in-gpu dxp_torch_pch)
target_link_libraries(stand-in-gpu PRIVATE dxp::torch)

# For the benchmarks of the kernels. They allocate as the command does.
foreach(tool IN ITEMS peak gradients)
  add_executable(dxp-${tool} tools/${tool}.cc)
  dxp_target(dxp-${tool} dxp_pch)
  target_link_libraries(dxp-${tool} PRIVATE dxp_harnesses_models_load dxp_allocator)
endforeach()

# The tests build the examples as a user would. This target only gives clang-tidy their flags.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/example*/*.cc)
add_library(dxp_example OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(dxp_example PRIVATE dxp_api)

if(DXP_HAS_LIBFUZZER)
  add_subdirectory(fuzz)
endif()
