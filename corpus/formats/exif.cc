#include "corpus/formats/exif.h"

#include <algorithm>

namespace dxp {
namespace {

// The orientation in a record: 1 to 8, where 1 is upright.
int ReadOrientation(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const auto read = [&](size_t at, size_t bytes) {
    size_t number = 0;
    for (size_t i = 0; i < bytes && at + bytes <= exif.size(); ++i) {
      number =
          (number << 8) | static_cast<uint8_t>(exif[at + (exif[0] == 'M' ? i : bytes - 1 - i)]);
    }
    return number;
  };
  const size_t table = read(4, 4);
  for (size_t i = 0; i < read(table, 2); ++i) {
    const size_t entry = table + 2 + (i * kEntryBytes);
    if (read(entry, 2) == kOrientationTag) return static_cast<int>(read(entry + 8, 2));
  }
  return 1;
}

}  // namespace

Image Upright(Image stored, std::string_view exif) {
  const int orientation = ReadOrientation(exif);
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

}  // namespace dxp
