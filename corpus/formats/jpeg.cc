#include "corpus/formats/jpeg.h"

// clang-format off
#include <cstdio>  // jpeglib.h needs FILE.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <memory>

namespace dxp {
namespace {

[[noreturn]] void OnError(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw InputError("{} is a damaged JPEG file: {}.",
                   *static_cast<const std::string*>(codec->client_data), message.data());
}

// libjpeg only warns when data runs out, and fills the rest with grey.
void OnMessage(j_common_ptr codec, int level) {
  const int code = codec->err->msg_code;
  if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER)) OnError(codec);
}

// The orientation in an EXIF segment: 1 to 8, where 1 is upright.
int ReadOrientation(std::string_view exif) {
  constexpr std::string_view kStart("Exif\0\0", 6);
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  if (!exif.starts_with(kStart)) return 1;
  exif.remove_prefix(kStart.size());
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

Image Upright(Image stored, int orientation) {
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

// Adobe's programs, which write nearly all CMYK files, store the inks inverted.
void InksToRgb(Image& image, bool inverted) {
  const auto light = [&](size_t at) {
    return inverted ? image.pixels[at] : 255 - image.pixels[at];
  };
  const size_t count = image.height * image.width;
  for (size_t pixel = 0; pixel < count; ++pixel) {
    const int key = light((4 * pixel) + 3);
    for (size_t channel = 0; channel < 3; ++channel) {
      image.pixels[(3 * pixel) + channel] = ((light((4 * pixel) + channel) * key) + 127) / 255;
    }
  }
  image.channels = 3;
  image.pixels.resize(3 * count);
}

}  // namespace

bool IsJpeg(std::string_view bytes) { return bytes.starts_with("\xff\xd8\xff"); }

Image DecodeJpeg(std::string_view bytes, const std::string& name) {
  std::string label = name;
  jpeg_error_mgr errors{};
  jpeg_decompress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  errors.error_exit = OnError;
  errors.emit_message = OnMessage;
  codec.client_data = &label;
  jpeg_create_decompress(&codec);
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> closer(
      &codec, jpeg_destroy_decompress);
  jpeg_mem_src(&codec, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  jpeg_save_markers(&codec, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&codec, TRUE);

  int orientation = 1;
  for (auto* marker = codec.marker_list; marker != nullptr && orientation == 1;
       marker = marker->next) {
    orientation = ReadOrientation({reinterpret_cast<char*>(marker->data), marker->data_length});
  }
  if (codec.out_color_space == JCS_UNKNOWN) {
    throw InputError("{} is a JPEG file with {} channels.", name, codec.num_components);
  }
  Image image{codec.image_height, codec.image_width, codec.num_components};
  image.Allocate(name);
  jpeg_start_decompress(&codec);
  while (codec.output_scanline < codec.output_height) {
    JSAMPROW row = image.Row(codec.output_scanline);
    jpeg_read_scanlines(&codec, &row, 1);
  }
  if (image.channels == 4) InksToRgb(image, codec.saw_Adobe_marker != 0);
  return Upright(std::move(image), orientation);
}

}  // namespace dxp
