// Cameras store pixels as the sensor lay, and say in an EXIF record how to turn them.
#pragma once

#include <string_view>

#include "corpus/formats/image.h"

namespace dxp {

// Turns and mirrors an image as `exif`, a TIFF header with its first table, says. A record that is
// empty or damaged leaves it as it is.
Image Upright(Image stored, std::string_view exif);

// A TIFF file that a decoder will neither turn nor multiply by its alpha.
std::string AsStored(std::string tiff);

}  // namespace dxp
