dxp_library(dxp_mutators SOURCES *.cc PUBLIC dxp_harnesses dxp_coverage dxp_corpus
  PRIVATE dxp::highs)
