#include "corpus/formats/png.h"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "corpus/formats/gzip.h"
#include "corpus/formats/image.h"

namespace dxp::inline formats {
namespace {

constexpr png_byte kOriginChunk[] = "dxPO";

[[noreturn]] void OnError(png_structp png, png_const_charp message) {
  throw InputError("{} is a damaged PNG file: {}.",
                   *static_cast<const std::string*>(png_get_error_ptr(png)), message);
}

void OnWarning(png_structp /*png*/, png_const_charp /*message*/) {}

void OnRead(png_structp png, png_bytep data, size_t size) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (rest.size() < size) png_error(png, "it is truncated");
  std::memcpy(data, rest.data(), size);
  rest.remove_prefix(size);
}

void OnWrite(png_structp png, png_bytep data, size_t size) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(data), size);
}

// libpng's state for reading or writing one file.
class Codec {
 public:
  Codec(bool reads, std::string name) : reads_(reads), name_(std::move(name)) {
    const auto create = reads ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, &name_, OnError, OnWarning);
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    if (reads_) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  bool reads_;
  std::string name_;
};

std::vector<png_bytep> Rows(Image& image) {
  std::vector<png_bytep> rows(image.height);
  for (int64_t row = 0; row < image.height; ++row) rows[row] = image.Row(row);
  return rows;
}

}  // namespace

bool IsPng(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }

bool MayHoldOrigin(std::string_view png) {
  return png.find(reinterpret_cast<const char*>(kOriginChunk)) != std::string_view::npos;
}

Png DecodePng(std::string_view bytes, const std::string& name) {
  const Codec codec(/*reads=*/true, name);
  png_structp png = codec.png;
  png_set_chunk_malloc_max(png, std::max<size_t>(bytes.size(), PNG_USER_CHUNK_MALLOC_MAX));
  png_set_read_fn(png, &bytes, OnRead);
  // A mutant whose origin is dropped for a bad checksum would pass for a root, and drift.
  png_set_crc_action(png, PNG_CRC_DEFAULT, PNG_CRC_QUIET_USE);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, kOriginChunk, 1);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours has the better message.
  png_read_info(png, codec.info);

  Png result{{png_get_image_height(png, codec.info), png_get_image_width(png, codec.info)}};
  Image& image = result.image;
  image.CheckSize(name);
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, codec.info);
  image.channels = png_get_channels(png, codec.info);
  image.Allocate(name);
  png_read_image(png, Rows(image).data());
  png_read_end(png, codec.info);
  if (image.channels % 2 == 0) DropAlpha(image);

  png_unknown_chunkp chunks = nullptr;
  png_bytep exif = nullptr;
  png_uint_32 size = 0;
  if (png_get_unknown_chunks(png, codec.info, &chunks) > 0) {
    result.origin.assign(reinterpret_cast<char*>(chunks->data), chunks->size);
  } else if (png_get_eXIf_1(png, codec.info, &size, &exif) != 0) {
    image = Upright(std::move(image), {reinterpret_cast<char*>(exif), size});
  }
  return result;
}

std::string EncodePng(Png png) {
  const Codec codec(/*reads=*/false, "the output");
  std::string bytes;
  png_set_write_fn(codec.png, &bytes, OnWrite, [](png_structp) {});
  png_set_compression_level(codec.png, png.image.pixels.size() <= kNotWorthPacking ? 0 : 1);
  png_set_compression_strategy(codec.png, Z_RLE);
  png_set_compression_mem_level(codec.png, 4);
  png_set_filter(codec.png, 0, PNG_FILTER_SUB);
  png_set_IHDR(codec.png, codec.info, png.image.width, png.image.height, 8,
               png.image.channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(codec.png, codec.info);
  if (!png.origin.empty()) {
    png_write_chunk(codec.png, kOriginChunk, reinterpret_cast<png_const_bytep>(png.origin.data()),
                    png.origin.size());
  }
  png_write_image(codec.png, Rows(png.image).data());
  png_write_end(codec.png, nullptr);
  return bytes;
}

}  // namespace dxp::inline formats
