# Each top-level folder is a library that sees only the headers of the folders that it links, so
# an include against the architecture does not compile.

add_library(dxp_common INTERFACE)
target_compile_options(dxp_common INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -fno-math-errno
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

# Declares a library of the current top-level folder from the files that match SOURCES.
function(dxp_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PCH" "SOURCES;EXCLUDE;PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_SOURCES})
  foreach(pattern IN LISTS arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${pattern})
  endforeach()
  add_library(${name} STATIC ${sources})

  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(headers ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${folder} SYMBOLIC)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${headers}>)

  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(NOT arg_PCH)
    set(arg_PCH dxp_pch)
  endif()
  dxp_target(${name} ${arg_PCH})
endfunction()
