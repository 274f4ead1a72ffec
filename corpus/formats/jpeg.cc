#include "corpus/formats/jpeg.h"

// clang-format off
#include <cstdio>  // jpeglib.h needs FILE.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <memory>

#include "corpus/formats/image.h"

namespace dxp::inline formats {
namespace {

[[noreturn]] void OnError(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw InputError("{} is a damaged JPEG file: {}.",
                   *static_cast<const std::string*>(codec->client_data), message.data());
}

// libjpeg only warns when data runs out, and fills the rest with grey. A file of one scan that
// lacks nothing but its end marker is whole.
void OnMessage(j_common_ptr common, int level) {
  if (level >= 0) return;
  const auto* codec = reinterpret_cast<j_decompress_ptr>(common);
  const bool one_scan = codec->output_scan_number > 0 && codec->progressive_mode == FALSE &&
                        codec->comps_in_scan == codec->num_components && codec->arith_code == FALSE;
  const int code = codec->err->msg_code;
  if (code == JWRN_HIT_MARKER || (code == JWRN_JPEG_EOF && !one_scan)) {
    throw InputError("{} is a damaged JPEG file: it is truncated.",
                     *static_cast<const std::string*>(codec->client_data));
  }
}

std::string_view FindExif(const jpeg_decompress_struct& codec) {
  constexpr std::string_view kStart("Exif\0\0", 6);
  for (auto* marker = codec.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<char*>(marker->data), marker->data_length);
    if (data.starts_with(kStart)) return data.substr(kStart.size());
  }
  return {};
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
  return Upright(std::move(image), FindExif(codec));
}

}  // namespace dxp::inline formats
