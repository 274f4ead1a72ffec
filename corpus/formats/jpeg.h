#pragma once

#include <string>
#include <string_view>

#include "corpus/formats/image.h"

namespace dxp::inline formats {

bool IsJpeg(std::string_view bytes);

// Converts CMYK to RGB and turns the image as its EXIF orientation says. Throws an InputError
// that starts with `name`.
Image DecodeJpeg(std::string_view bytes, const std::string& name);

}  // namespace dxp::inline formats
