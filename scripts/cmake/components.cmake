# Each folder is a library that sees only the headers of the folders that it uses, so an include
# against the architecture does not compile.

add_library(dxp_common INTERFACE)
target_compile_options(dxp_common INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -fno-math-errno -fPIC
  $<$<CXX_COMPILER_ID:Clang>:-fpch-instantiate-templates>)
target_link_libraries(dxp_common INTERFACE fmt::fmt nlohmann_json::nlohmann_json)

set(DXP_COMMON_HEADERS
  <algorithm> <filesystem> <functional> <map> <memory> <optional> <span> <string> <vector>
  <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)

# Gives a target a precompiled header of its own. Such a header holds the path of its build folder,
# so ccache is given a checksum file to hash in its place, and checkouts share their objects.
function(dxp_precompile_headers target)
  target_precompile_headers(${target} PRIVATE ${DXP_COMMON_HEADERS} ${ARGN})
  file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum
    CONTENT "${CMAKE_PREFIX_PATH};${DXP_COMMON_HEADERS};${ARGN}" @ONLY)
endfunction()

# Builds one precompiled header, for targets to share through dxp_target.
function(dxp_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LINK")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(${name} PRIVATE dxp_common ${arg_LINK})
  dxp_precompile_headers(${name} ${arg_HEADERS})
endfunction()

dxp_precompile(dxp_pch)
dxp_precompile(dxp_torch_pch
  HEADERS <ATen/ATen.h> <ATen/core/grad_mode.h> <ATen/core/ivalue.h> LINK dxp::torch)

# Gives a target the project's flags and a precompiled header.
function(dxp_target target pch)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:dxp_common>)
  target_precompile_headers(${target} REUSE_FROM ${pch})
endfunction()

# Declares the library of one folder, without its sub-folders. The folder fuzzer/engine is the
# target dxp_fuzzer_engine. USES names the folders whose headers it may include, which must have been
# declared before it, so no two folders can use each other. LINK names other people's libraries.
function(dxp_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PCH" "USES;LINK;SOURCES")
  string(REPLACE / _ name dxp_${folder})
  set(path ${PROJECT_SOURCE_DIR}/${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${path}/*.cc ${arg_SOURCES})
  add_library(${name} STATIC ${sources})
  set_property(GLOBAL APPEND PROPERTY DXP_LIBRARIES ${name})

  set(links ${PROJECT_BINARY_DIR}/include/${name})
  file(REMOVE_RECURSE ${links})
  file(MAKE_DIRECTORY ${links}/${folder})
  # Highway's kernels include their own source, once for each instruction set.
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${path} ${path}/*.h ${path}/*kernels.cc)
  foreach(header IN LISTS headers)
    file(CREATE_LINK ${path}/${header} ${links}/${folder}/${header} SYMBOLIC)
  endforeach()
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${links}>)

  foreach(used IN LISTS arg_USES)
    string(REPLACE / _ library dxp_${used})
    if(NOT TARGET ${library})
      message(FATAL_ERROR "${folder} cannot use ${used}, which does not lie below it.")
    endif()
    target_link_libraries(${name} PUBLIC ${library})
  endforeach()
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  if(NOT arg_PCH)
    set(arg_PCH dxp_pch)
  endif()
  dxp_target(${name} ${arg_PCH})
endfunction()
