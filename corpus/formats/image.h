#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/base/error.h"

namespace dxp::inline formats {

inline constexpr int64_t kMaxPixels = int64_t{1} << 26;

// Eight bits a value, grey or RGB, row by row.
struct Image {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 1;
  std::vector<uint8_t> pixels;

  void CheckSize(const std::string& name) const {
    if (height * width > kMaxPixels) {
      throw InputError("{} is {}x{}, which is over the limit of {} megapixels.", name, width,
                       height, kMaxPixels >> 20);
    }
  }

  // Sizes `pixels`, or refuses an image that is too large before any memory is spent on it.
  void Allocate(const std::string& name) {
    CheckSize(name);
    pixels.resize(height * width * channels);
  }

  uint8_t* Row(int64_t row) { return &pixels[row * width * channels]; }
};

// Removes the last of two or four channels. Drawing programs save strokes on a clear background as
// one colour throughout, with the picture in the alpha channel alone. Such a picture is laid on
// white, or on black if it is light.
void DropAlpha(Image& image);

// Cameras store pixels as the sensor lay, and say in an EXIF record how to turn them.

// Turns and mirrors an image as `exif`, a TIFF header with its first table, says. A record that is
// empty or damaged leaves it as it is.
Image Upright(Image stored, std::string_view exif);

// A TIFF file that a decoder will neither turn nor multiply by its alpha.
std::string AsStored(std::string tiff);

}  // namespace dxp::inline formats
