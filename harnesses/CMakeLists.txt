find_file(DXP_ONNX_PROTO onnx.proto PATH_SUFFIXES onnx REQUIRED
  DOC "onnx.proto, as the onnx package installs it")

# The schema is compiled under a package name of our own, so that it cannot clash with the copies
# inside LibTorch and ONNX Runtime.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(READ ${DXP_ONNX_PROTO} schema)
string(REPLACE "package onnx;" "package dxp.schema;" schema "${schema}")
file(CONFIGURE OUTPUT ${generated}/dxp_onnx.proto CONTENT "${schema}" @ONLY)
add_custom_command(
  OUTPUT ${generated}/dxp_onnx.pb.cc ${generated}/dxp_onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:${generated} -I${generated} dxp_onnx.proto
  DEPENDS ${generated}/dxp_onnx.proto)
add_library(dxp_onnx_schema STATIC ${generated}/dxp_onnx.pb.cc)
target_include_directories(dxp_onnx_schema SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(dxp_onnx_schema PUBLIC protobuf::libprotobuf)

# Only models/ sees LibTorch, whose headers cost several seconds a file.
dxp_library(dxp_models SOURCES models/*.cc PCH dxp_torch_pch
  PUBLIC dxp_corpus PRIVATE dxp::torch dxp::onnxruntime dxp_onnx_schema hwy::hwy)

dxp_library(dxp_harnesses SOURCES *.cc EXCLUDE ^models/
  PUBLIC dxp_models PRIVATE tomlplusplus::tomlplusplus)

# The demo's files become string literals, so that the program needs nothing beside it.
file(GLOB demo_files CONFIGURE_DEPENDS demo/files/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${demo_files})
set(entries "")
foreach(file IN LISTS demo_files)
  cmake_path(GET file FILENAME name)
  file(SIZE ${file} size)
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${digits})
  string(APPEND entries "{\"${name}\", {\"${escaped}\", ${size}}},\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/demo_files.inc CONTENT "${entries}" @ONLY)
target_include_directories(dxp_harnesses SYSTEM PRIVATE ${generated})
