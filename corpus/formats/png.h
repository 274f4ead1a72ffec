#pragma once

#include <string>
#include <string_view>

#include "corpus/formats/image.h"

namespace dxp::inline formats {

struct Png {
  Image image;
  // The content of our `dxPO` chunk, if any. The name marks it as unsafe to copy, so an editor
  // that changes the pixels drops it.
  std::string origin;
};

bool IsPng(std::string_view bytes);

// False if the file has no origin for certain. It costs far less than decoding.
bool MayHoldOrigin(std::string_view png);

// Expands palettes, scales 16 bits to 8 and drops alpha, as image libraries do for training, unless
// the picture is in the alpha alone. Turns the image as its EXIF orientation says.
// Throws an InputError that starts with `name`.
Png DecodePng(std::string_view bytes, const std::string& name);

std::string EncodePng(Png png);

}  // namespace dxp::inline formats
