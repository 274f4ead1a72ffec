# Programs under sanitizers. None is part of `all`; scripts/fuzz_parsers.py builds what it runs.

# Compiles a second, instrumented copy of the sources that match SOURCES, from the project's top.
# In a program that links it, the copy takes the place of those members of the usual libraries.
function(dxp_instrumented name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;HEADERS;LINK")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_SOURCES})
  list(FILTER sources EXCLUDE REGEX "/(ort_runtime|main)\\.cc$|/libfuzzer/")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE dxp_common ${arg_LINK})
  dxp_precompile_headers(${name} ${arg_HEADERS})
endfunction()

add_library(dxp_asan INTERFACE)
target_compile_options(dxp_asan INTERFACE -O1 -gline-tables-only -UNDEBUG -D_GLIBCXX_ASSERTIONS
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all
  -fsanitize-address-outline-instrumentation)

dxp_instrumented(dxp_file_parsers LINK dxp_asan dxp::xxhash tomlplusplus::tomlplusplus SOURCES
  corpus/formats/*.cc corpus/text.cc fuzzer/triage/log_format.cc fuzzer/triage/provenance.cc
  harnesses/domains/*.cc harnesses/file/*.cc harnesses/harness_spec.cc harnesses/seeds/*.cc)
dxp_instrumented(dxp_model_parsers LINK dxp_asan dxp::torch dxp_onnx_schema
  HEADERS <ATen/ATen.h> <ATen/core/grad_mode.h> <ATen/core/ivalue.h> SOURCES
  harnesses/models/foreign_formats.cc harnesses/models/onnx/*.cc harnesses/models/torch/archive.cc
  harnesses/models/torch/exported/*.cc harnesses/models/torch/operator.cc
  harnesses/models/torch/signature.cc)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(dxp-parsers EXCLUDE_FROM_ALL ${sources})
dxp_target(dxp-parsers dxp_pch)
set_source_files_properties(no_runtime.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(dxp-parsers PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(dxp-parsers PRIVATE dxp_file_parsers dxp_model_parsers dxp_fuzzer dxp::torch
  protobuf::libprotobuf ZLIB::ZLIB)
target_link_options(dxp-parsers PRIVATE -fsanitize=fuzzer,address,undefined)

# dxp-fuzz under ThreadSanitizer, for scripts/check_threads.sh.
add_library(dxp_tsan INTERFACE)
target_compile_options(dxp_tsan INTERFACE -O1 -gline-tables-only -fsanitize=thread)
target_compile_definitions(dxp_tsan INTERFACE DXP_VERSION="${PROJECT_VERSION}")
target_include_directories(dxp_tsan INTERFACE threads)
dxp_instrumented(dxp_threaded LINK dxp_tsan dxp::xxhash dxp::highs TBB::tbb SOURCES
  corpus/*.cc coverage/*.cc mutators/*.cc fuzzer/search/*.cc fuzzer/triage/*.cc fuzzer/review/*.cc
  fuzzer/report/*.cc fuzzer/watch.cc fuzzer/commands/fuzz.cc fuzzer/commands/triage.cc
  fuzzer/gate/recheck.cc harnesses/domains/*.cc harnesses/oracles/*.cc harnesses/harness.cc)
file(CONFIGURE OUTPUT main.cc CONTENT "#include \"fuzzer/main.cc\"\n")
add_executable(dxp-fuzz-tsan EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/main.cc)
target_link_libraries(dxp-fuzz-tsan PRIVATE dxp_threaded dxp_fuzzer)
target_link_options(dxp-fuzz-tsan PRIVATE -fsanitize=thread)
