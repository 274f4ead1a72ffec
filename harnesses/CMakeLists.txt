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

dxp_folder(harnesses/models/api USES corpus/base)

# Only these see LibTorch, whose headers cost several seconds a file.
function(dxp_model_folder folder)
  list(TRANSFORM ARGN PREPEND harnesses/models/)
  dxp_folder(harnesses/models/${folder} USES corpus/formats ${ARGN} PCH dxp_torch_pch
    LINK dxp::torch dxp::onnxruntime dxp_onnx_schema hwy::hwy)
endfunction()
dxp_model_folder(graph api)
dxp_model_folder(import/onnx/file graph)
dxp_model_folder(import/onnx/operators import/onnx/file)
dxp_model_folder(import/onnx import/onnx/operators)
dxp_model_folder(import/pytorch graph)
dxp_model_folder(import/pytorch/exported import/pytorch)
dxp_model_folder(import/pytorch/script import/pytorch)
dxp_model_folder(runtimes import/onnx import/pytorch/exported import/pytorch/script)
dxp_model_folder(engines/chain graph)
dxp_model_folder(engines engines/chain)
dxp_model_folder(compare engines)
dxp_model_folder(verdict engines)
dxp_model_folder(load engines runtimes)

dxp_folder(harnesses/oracles USES harnesses/models/api)
dxp_folder(harnesses/settings USES harnesses/oracles)
dxp_folder(harnesses/seeds USES corpus harnesses/models/graph harnesses/settings)
dxp_folder(harnesses/domains USES harnesses/seeds)
dxp_folder(harnesses/domains/set USES harnesses/domains)
dxp_folder(harnesses/domains/table USES harnesses/domains LINK absl::strings)
dxp_folder(harnesses/domains/arrays USES harnesses/domains)
dxp_folder(harnesses/domains/sound USES harnesses/domains harnesses/models/runtimes)
dxp_folder(harnesses/domains/text USES harnesses/domains/table harnesses/models/runtimes)
dxp_folder(harnesses USES harnesses/domains/arrays harnesses/domains/set harnesses/domains/sound
  harnesses/domains/text harnesses/models/compare
  harnesses/models/load harnesses/models/verdict)
dxp_folder(harnesses/file USES harnesses LINK tomlplusplus::tomlplusplus)
dxp_folder(harnesses/demo USES corpus/formats)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS file/imagenet_classes.txt)
file(STRINGS file/imagenet_classes.txt names REGEX "^[^#]")
list(JOIN names "\",\n\"" names)
file(CONFIGURE OUTPUT ${generated}/imagenet_classes.inc CONTENT "\"${names}\"\n" @ONLY)
target_include_directories(dxp_harnesses_file SYSTEM PRIVATE ${generated})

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
target_include_directories(dxp_harnesses_demo SYSTEM PRIVATE ${generated})
