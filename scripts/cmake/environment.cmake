# Takes the compiler and the libraries from the conda environment that DXP_ENVIRONMENT names, and
# installs it on first use.

function(dxp_find_environment name result)
  execute_process(COMMAND ${CMAKE_SOURCE_DIR}/scripts/environment.sh ${name}
    OUTPUT_VARIABLE ${result} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  return(PROPAGATE ${result})
endfunction()

dxp_find_environment(${DXP_ENVIRONMENT} prefix)
dxp_find_environment(schema schema)
cmake_path(GET prefix PARENT_PATH cache)
file(GLOB_RECURSE proto ${schema}/onnx.proto)
list(GET proto 0 proto)

set(CMAKE_CXX_COMPILER ${prefix}/bin/clang++ CACHE FILEPATH "" FORCE)
set(CMAKE_LINKER_TYPE MOLD)
set(CMAKE_PREFIX_PATH ${prefix} CACHE PATH "" FORCE)
set(CMAKE_BUILD_RPATH ${prefix}/lib)
set(DXP_ONNX_PROTO ${proto} CACHE FILEPATH "" FORCE)
# Checkouts and wheels share their objects through ccache, whose store lies beside the environments.
set(CMAKE_CXX_COMPILER_LAUNCHER ${prefix}/bin/ccache cache_dir=${cache}/ccache
  base_dir=${CMAKE_SOURCE_DIR} depend_mode=true pch_external_checksum=true sloppiness=time_macros)
