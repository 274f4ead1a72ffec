dxp_folder(corpus/base LINK absl::strings dxp::iconv dxp::xxhash)
dxp_folder(corpus/formats USES corpus/base
  LINK dxp::leptonica dxp::sndfile dxp::soxr dxp::zip JPEG::JPEG PNG::PNG ZLIB::ZLIB)
dxp_folder(corpus USES corpus/formats)
