dxp_library(dxp_corpus SOURCES *.cc
  PRIVATE dxp::xxhash dxp::zip dxp::iconv dxp::leptonica PNG::PNG JPEG::JPEG ZLIB::ZLIB)
