dxp_library(dxp_fuzzer SOURCES *.cc EXCLUDE ^main.cc PUBLIC dxp_mutators PRIVATE TBB::tbb)
set_source_files_properties(cli/help.cc PROPERTIES
  COMPILE_DEFINITIONS DXP_VERSION="${PROJECT_VERSION}")

add_executable(dxp-fuzz main.cc)
dxp_target(dxp-fuzz dxp_pch)
target_link_libraries(dxp-fuzz PRIVATE dxp_fuzzer)
