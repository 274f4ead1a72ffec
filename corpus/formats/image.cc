#include "corpus/formats/image.h"

#include <algorithm>
#include <optional>

namespace dxp::inline formats {
namespace {

constexpr int kOrientationTag = 0x112;

size_t ReadNumber(std::string_view tiff, size_t at, size_t bytes) {
  size_t number = 0;
  for (size_t i = 0; i < bytes && at <= tiff.size() && bytes <= tiff.size() - at; ++i)
    number = (number << 8) | static_cast<uint8_t>(tiff[at + (tiff[0] == 'M' ? i : bytes - 1 - i)]);
  return number;
}

// Where the first table holds the 16-bit value of a tag.
std::optional<size_t> FindValue(std::string_view tiff, int tag) {
  constexpr size_t kBigTiff = 43;
  const bool big = ReadNumber(tiff, 2, 2) == kBigTiff;
  const size_t word = big ? 8 : 4;
  const size_t count_bytes = big ? 8 : 2;
  const size_t entry_bytes = 4 + (2 * word);
  const size_t table = std::min(ReadNumber(tiff, word, word), tiff.size());
  size_t entry = table + count_bytes;
  for (size_t left = ReadNumber(tiff, table, count_bytes);
       left > 0 && entry + entry_bytes <= tiff.size(); --left, entry += entry_bytes) {
    if (ReadNumber(tiff, entry, 2) == tag) return entry + 4 + word;
  }
  return std::nullopt;
}

}  // namespace

void DropAlpha(Image& image) {
  const size_t stride = image.channels--;
  const size_t colours = image.channels;
  std::vector<uint8_t>& pixels = image.pixels;
  const std::vector<uint8_t> ink(pixels.begin(), pixels.begin() + colours);
  bool one_colour = true;
  bool one_alpha = true;
  for (size_t at = 0; at < pixels.size() && one_colour; at += stride) {
    one_colour = std::equal(ink.begin(), ink.end(), &pixels[at]);
    one_alpha = one_alpha && pixels[at + colours] == pixels[colours];
  }
  const int paper = std::ranges::min(ink) < 128 ? 255 : 0;
  size_t kept = 0;
  for (size_t at = 0; at < pixels.size(); at += stride) {
    const int alpha = one_colour && !one_alpha ? pixels[at + colours] : 255;
    for (size_t i = at; i < at + colours; ++i) {
      pixels[kept++] = ((pixels[i] * alpha) + (paper * (255 - alpha)) + 127) / 255;
    }
  }
  pixels.resize(kept);
}

std::string AsStored(std::string tiff) {
  constexpr int kExtraSamplesTag = 0x152;
  // For the one tag 1 means upright, and for the other that the colours need no multiplying.
  for (const int tag : {kOrientationTag, kExtraSamplesTag}) {
    if (const auto at = FindValue(tiff, tag))
      tiff.replace(*at, 2, tiff[0] == 'M' ? "\0\1" : "\1\0", 2);
  }
  return tiff;
}

Image Upright(Image stored, std::string_view exif) {
  const std::optional<size_t> at = FindValue(exif, kOrientationTag);
  const size_t orientation = at ? ReadNumber(exif, *at, 2) : 1;
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool flip_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image image = stored;
  if (transposed) std::swap(image.height, image.width);
  for (int64_t row = 0; row < image.height; ++row) {
    for (int64_t column = 0; column < image.width; ++column) {
      int64_t y = transposed ? column : row;
      int64_t x = transposed ? row : column;
      if (flip_y) y = stored.height - 1 - y;
      if (flip_x) x = stored.width - 1 - x;
      std::copy_n(stored.Row(y) + (x * image.channels), image.channels,
                  image.Row(row) + (column * image.channels));
    }
  }
  return image;
}

}  // namespace dxp::inline formats
