execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# With nanobind's backend in a package of its own, one wheel serves every version of Python.
nanobind_add_module(_native native.cc BACKEND_MODULE nanobind_backend
  BACKEND_PYPI nanobind_backend NB_SUPPRESS_WARNINGS)
target_link_libraries(_native PRIVATE dxp_fuzzer_cli dxp_common)
target_link_options(_native PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
# Debian keeps part of Python's headers there, outside the compiler's own system root.
target_compile_options(_native PRIVATE -idirafter/usr/include)

install(TARGETS _native DESTINATION dxp_fuzz)
install(CODE "
  set(module \"\${CMAKE_INSTALL_PREFIX}/dxp_fuzz/$<TARGET_FILE_NAME:_native>\")
  file(RPATH_SET FILE \"\${module}\" NEW_RPATH \"$ORIGIN/lib\")
  execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${PROJECT_SOURCE_DIR}/scripts/package/bundle.py\"
    \"\${module}\" \"${CMAKE_PREFIX_PATH}\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${PROJECT_SOURCE_DIR}/harnesses/demo/files/README.txt
  DESTINATION dxp_fuzz/lib/licenses/demo)
