// WebP, BMP, TIFF, GIF and PNM images, which Leptonica decodes.
#pragma once

#include <string>
#include <string_view>

#include "corpus/formats/image.h"

namespace dxp::inline formats {

bool IsRaster(std::string_view bytes);

// Gives the first picture of the file as DecodePng would: upright, in 8 bits and without alpha.
// Throws an InputError that starts with `name`.
Image DecodeRaster(std::string_view bytes, const std::string& name);

}  // namespace dxp::inline formats
