# Programs under sanitizers. None is part of `all`; scripts/fuzz_parsers.py builds what it runs.

# Compiles a second, instrumented copy of the sources that match SOURCES, from the project's top.
# In a program that links it, the copy takes the place of those members of the usual libraries.
function(dxp_instrumented name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;HEADERS;LINK")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_SOURCES})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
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
  corpus/formats/*.cc corpus/base/text.cc fuzzer/state/findings_log.cc fuzzer/state/provenance.cc
  harnesses/domains/*.cc harnesses/file/*.cc harnesses/seeds/*.cc harnesses/settings/*.cc)
target_include_directories(dxp_file_parsers SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/harnesses/generated)
dxp_instrumented(dxp_model_parsers LINK dxp_asan dxp::torch dxp_onnx_schema
  HEADERS <ATen/ATen.h> <ATen/core/grad_mode.h> <ATen/core/ivalue.h> SOURCES
  harnesses/models/import/onnx/*.cc harnesses/models/import/pytorch/archive.cc
  harnesses/models/import/pytorch/exported/*.cc harnesses/models/import/pytorch/operator.cc
  harnesses/models/import/pytorch/signature.cc harnesses/models/runtimes/foreign_formats.cc
  harnesses/models/runtimes/import_file.cc harnesses/models/runtimes/torch_export.cc)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(dxp-parsers EXCLUDE_FROM_ALL ${sources})
dxp_target(dxp-parsers dxp_pch)
set_source_files_properties(no_runtime.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(dxp-parsers PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(dxp-parsers PRIVATE dxp_file_parsers dxp_model_parsers dxp_fuzzer_cli dxp::torch
  protobuf::libprotobuf ZLIB::ZLIB)
target_link_options(dxp-parsers PRIVATE -fsanitize=fuzzer,address,undefined)

# dxp-fuzz with its search, state and processes under a sanitizer.
file(CONFIGURE OUTPUT main.cc CONTENT "#include \"fuzzer/main.cc\"\n")
function(dxp_sanitized name sanitizers)
  add_library(dxp_${name}_flags INTERFACE)
  target_compile_options(dxp_${name}_flags INTERFACE -O1 -gline-tables-only -UNDEBUG
    -D_GLIBCXX_ASSERTIONS -fsanitize=${sanitizers} -fno-sanitize=vptr,function
    -fno-sanitize-recover=all)
  dxp_instrumented(dxp_${name}_objects LINK dxp_${name}_flags dxp::highs TBB::tbb SOURCES
    corpus/corpus.cc corpus/lease.cc corpus/spill_file.cc corpus/store.cc coverage/*.cc mutators/*.cc
    fuzzer/engine/*.cc fuzzer/state/*.cc fuzzer/supervise/*.cc ${ARGN})
  add_executable(dxp-fuzz-${name} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/main.cc)
  target_include_directories(dxp-fuzz-${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(dxp-fuzz-${name} PRIVATE dxp_${name}_objects dxp_fuzzer_cli)
  target_link_options(dxp-fuzz-${name} PRIVATE -fsanitize=${sanitizers})
endfunction()

# For scripts/test.sh.
dxp_sanitized(asan address,undefined fuzzer/analysis/merge_*.cc)

# For scripts/check_threads.sh.
dxp_sanitized(tsan thread corpus/base/*.cc fuzzer/analysis/*.cc fuzzer/cli/fuzz.cc
  fuzzer/cli/triage.cc fuzzer/output/console.cc harnesses/domains/*.cc harnesses/finding.cc
  harnesses/harness.cc harnesses/oracles/*.cc)
target_include_directories(dxp_tsan_flags INTERFACE threads)
