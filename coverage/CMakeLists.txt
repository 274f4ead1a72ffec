dxp_library(dxp_coverage SOURCES *.cc)
target_include_directories(dxp_coverage SYSTEM PRIVATE ${DXP_nanoflann_INCLUDE})
