# Installs the program, and the libraries and public headers as the CMake package dxp-fuzz.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/dxp-fuzz)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/dxp-fuzz)

add_library(dxp_api INTERFACE)
set_target_properties(dxp_api PROPERTIES EXPORT_NAME api)
target_compile_features(dxp_api INTERFACE cxx_std_20)
target_include_directories(dxp_api INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/fuzzer> $<INSTALL_INTERFACE:${headers}>)
target_link_libraries(dxp_api INTERFACE dxp_fuzzer_cli fmt::fmt)

set(programs dxp-fuzz)
if(TARGET dxp-libfuzzer)
  list(APPEND programs dxp-libfuzzer)
  target_link_libraries(dxp_libfuzzer INTERFACE dxp_api)
  install(TARGETS dxp_libfuzzer EXPORT libraries)
  install(FILES fuzzer/dxp_libfuzzer.h DESTINATION ${headers})
endif()
set_target_properties(${programs} PROPERTIES INSTALL_RPATH "${CMAKE_BUILD_RPATH}")
install(TARGETS ${programs} COMPONENT programs)

# The program prints these itself, from its table of flags.
function(dxp_install_output flag path)
  set(file ${PROJECT_BINARY_DIR}/share/${path})
  cmake_path(GET path PARENT_PATH folder)
  install(CODE "
    file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/share/${folder}\")
    execute_process(COMMAND \"$<TARGET_FILE:dxp-fuzz>\" ${flag} OUTPUT_FILE \"${file}\"
      COMMAND_ERROR_IS_FATAL ANY)" COMPONENT programs)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} COMPONENT programs)
endfunction()
dxp_install_output(-man_page=1 man/man1/dxp-fuzz.1)
dxp_install_output(-completion=bash bash-completion/completions/dxp-fuzz)
dxp_install_output(-completion=zsh zsh/site-functions/_dxp-fuzz)
dxp_install_output(-completion=fish fish/vendor_completions.d/dxp-fuzz.fish)
install(PROGRAMS scripts/slurm/submit.sh scripts/slurm/shard.sh
  DESTINATION ${CMAKE_INSTALL_DATADIR}/dxp-fuzz/slurm COMPONENT programs)

# The part of the Python package that drives other runtimes. The program looks for it here.
set(python share/dxp-fuzz/python)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${python})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/dxp_fuzz ${PROJECT_BINARY_DIR}/${python}/dxp_fuzz SYMBOLIC)
install(DIRECTORY python/dxp_fuzz DESTINATION ${python} COMPONENT programs
  PATTERN __pycache__ EXCLUDE)

get_property(libraries GLOBAL PROPERTY DXP_LIBRARIES)
install(TARGETS dxp_api dxp_onnx_schema ${libraries} EXPORT libraries)
install(EXPORT libraries NAMESPACE dxp-fuzz:: DESTINATION ${package})

install(FILES fuzzer/dxp_fuzz.h DESTINATION ${headers})
foreach(header corpus/base/input.h corpus/base/random.h corpus/base/space.h fuzzer/cli/main.h
    fuzzer/libfuzzer/preprocess.h harnesses/domains/constraint.h harnesses/models/api/matrix.h
    harnesses/models/api/positions.h harnesses/oracles/oracle.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${headers}/${folder})
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/dxp-fuzz-config.cmake @ONLY CONTENT [[
# The libraries are static, and need the very dependencies that they were built against.
list(APPEND CMAKE_PREFIX_PATH "@CMAKE_PREFIX_PATH@")
if(NOT TARGET dxp-fuzz::api)
  include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/libraries.cmake)
endif()
]])
write_basic_package_version_file(dxp-fuzz-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES scripts/cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/dxp-fuzz-config.cmake
  ${PROJECT_BINARY_DIR}/dxp-fuzz-config-version.cmake DESTINATION ${package})
