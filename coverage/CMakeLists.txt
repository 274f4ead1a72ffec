dxp_folder(coverage SOURCES criteria/*.cc)
target_include_directories(dxp_coverage SYSTEM PRIVATE ${DXP_nanoflann_INCLUDE})
