#include "corpus/formats/image.h"

#include <algorithm>

namespace dxp {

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

}  // namespace dxp
