dxp_folder(fuzzer/config USES harnesses/file mutators)
dxp_folder(fuzzer/state USES fuzzer/config LINK absl::strings)
dxp_folder(fuzzer/engine USES fuzzer/state LINK TBB::tbb)
dxp_folder(fuzzer/analysis USES fuzzer/engine LINK absl::strings TBB::tbb)
dxp_folder(fuzzer/output USES fuzzer/analysis LINK absl::strings)
dxp_folder(fuzzer/supervise USES fuzzer/output)
dxp_folder(fuzzer/libfuzzer USES fuzzer/supervise LINK TBB::tbb)
dxp_folder(fuzzer/cli USES fuzzer/libfuzzer harnesses/demo LINK TBB::tbb)
set_source_files_properties(cli/help.cc PROPERTIES
  COMPILE_DEFINITIONS DXP_VERSION="${PROJECT_VERSION}")

add_executable(dxp-fuzz main.cc)
dxp_target(dxp-fuzz dxp_pch)
target_link_libraries(dxp-fuzz PRIVATE dxp_fuzzer_cli dxp_allocator)
# Searches allocate many short-lived vectors, often freed by another thread, which TBB's allocator
# serves faster than the C library's. A sanitizer needs its own.
add_library(dxp_allocator INTERFACE)
if(TARGET TBB::tbbmalloc_proxy AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_libraries(dxp_allocator INTERFACE
    -Wl,--push-state,--no-as-needed TBB::tbbmalloc_proxy -Wl,--pop-state)
endif()
add_custom_target(programs DEPENDS dxp-fuzz)

if(NOT DXP_HAS_LIBFUZZER)
  add_custom_command(TARGET programs POST_BUILD COMMAND ${CMAKE_COMMAND} -E echo
    "dxp-libfuzzer is skipped: this compiler has no libFuzzer, which comes with compiler-rt for Clang.")
  return()
endif()

# Our code is not instrumented, so that libFuzzer's feedback is the neurons and the user's code.
add_library(dxp_libfuzzer INTERFACE)
set_target_properties(dxp_libfuzzer PROPERTIES EXPORT_NAME libfuzzer)
target_link_options(dxp_libfuzzer INTERFACE -fsanitize=fuzzer)

add_executable(dxp-libfuzzer libfuzzer_main.cc)
dxp_target(dxp-libfuzzer dxp_pch)
target_link_libraries(dxp-libfuzzer PRIVATE dxp_libfuzzer)
add_dependencies(programs dxp-libfuzzer)
