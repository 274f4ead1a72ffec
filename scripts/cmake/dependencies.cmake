# Finds every library that the project uses, and gives each an imported target.

find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(TBB REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(hwy REQUIRED)

# Declares dxp::NAME for a library that has no usable CMake package.
function(dxp_import name header library)
  find_path(DXP_${name}_INCLUDE ${header} REQUIRED)
  find_library(DXP_${name}_LIBRARY ${library} REQUIRED)
  add_library(dxp::${name} INTERFACE IMPORTED)
  target_include_directories(dxp::${name} INTERFACE ${DXP_${name}_INCLUDE})
  target_link_libraries(dxp::${name} INTERFACE ${DXP_${name}_LIBRARY})
endfunction()

dxp_import(xxhash xxhash.h xxhash)
dxp_import(zip zip.h zip)
dxp_import(iconv iconv.h iconv)
dxp_import(leptonica leptonica/allheaders.h leptonica)
dxp_import(sndfile sndfile.h sndfile)
dxp_import(soxr soxr.h soxr)
dxp_import(highs highs/interfaces/highs_c_api.h highs)
target_include_directories(dxp::highs INTERFACE ${DXP_highs_INCLUDE}/highs)
find_path(DXP_nanoflann_INCLUDE nanoflann.hpp REQUIRED)
# It is opened at run time (onnx_runtime.cc), so a program only needs its folder in the search path.
find_path(DXP_onnxruntime_INCLUDE onnxruntime/core/session/onnxruntime_cxx_api.h REQUIRED)
add_library(dxp::onnxruntime INTERFACE IMPORTED)
target_include_directories(dxp::onnxruntime INTERFACE ${DXP_onnxruntime_INCLUDE})
target_link_libraries(dxp::onnxruntime INTERFACE ${CMAKE_DL_LIBS})

# LibTorch is found by its files, because its own CMake package demands a CUDA compiler for a CUDA
# build and this project has no CUDA source. Any LibTorch on CMAKE_PREFIX_PATH will do, the
# `torch` folder of a pip PyTorch included.
dxp_import(torch ATen/ATen.h torch_cpu)
cmake_path(GET DXP_torch_LIBRARY PARENT_PATH torch_libraries)
target_include_directories(dxp::torch INTERFACE ${DXP_torch_INCLUDE}/torch/csrc/api/include)
target_link_libraries(dxp::torch INTERFACE ${torch_libraries}/libc10.so)
if(SKBUILD)
  # Among the system's headers, those of the toolchain's own LibTorch would be found first.
  set_target_properties(dxp::torch PROPERTIES SYSTEM OFF)
  target_compile_options(dxp::torch INTERFACE -fmacro-prefix-map=${DXP_torch_INCLUDE}/=
    --system-header-prefix=ATen/ --system-header-prefix=c10/ --system-header-prefix=torch/)
elseif(EXISTS ${torch_libraries}/libtorch_cuda.so)
  # It registers its kernels when loaded; no symbol of ours refers to it.
  target_link_libraries(dxp::torch INTERFACE
    "-Wl,--push-state,--no-as-needed,${torch_libraries}/libtorch_cuda.so,--pop-state")
endif()
