dxp_library(dxp_coverage SOURCES *.cc)
