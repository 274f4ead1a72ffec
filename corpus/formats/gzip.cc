#include "corpus/formats/gzip.h"

#include "corpus/formats/npy.h"

#define ZLIB_CONST
#include <zlib.h>

#include <bit>
#include <memory>

#include "corpus/base/error.h"

namespace dxp::inline formats {
namespace {

constexpr int kGzipHeader = 16;  // Added to the window's bits.

// Real data seldom packs a hundredfold, and a bomb packs a thousandfold.
constexpr size_t kMostGrowth = 100;
constexpr size_t kHarmlessBytes = size_t{256} << 20;

void SetInput(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
}

void SetOutput(z_stream& stream, char* start, size_t size) {
  stream.next_out = reinterpret_cast<Bytef*>(start);
  stream.avail_out = size;
}

}  // namespace

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string Gzip(std::string_view bytes) {
  // Clearing full-sized tables would cost more than packing a small input.
  const int bits = std::clamp<int>(std::bit_width(bytes.size()), 9, MAX_WBITS);
  // To look for repeats in an array of numbers takes long, and finds few.
  const int strategy = IsNpy(bytes) ? Z_RLE : Z_DEFAULT_STRATEGY;
  z_stream stream{};
  if (deflateInit2(&stream, bytes.size() <= kNotWorthPacking ? 0 : Z_BEST_SPEED, Z_DEFLATED,
                   bits + kGzipHeader, bits - 7, strategy) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  SetInput(stream, bytes);
  SetOutput(stream, packed.data(), packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw std::runtime_error("zlib failed to pack");
  packed.resize(stream.total_out);
  return packed;
}

std::string Gunzip(std::string_view bytes, const std::string& name, size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  SetInput(stream, bytes);
  std::string text;
  std::string block(std::min<size_t>(size_t{1} << 18, 8 * bytes.size()), '\0');
  for (;;) {
    SetOutput(stream, block.data(), block.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError("{} is a {} gzip file.", name,
                       status == Z_BUF_ERROR ? "truncated" : "damaged");
    }
    const size_t produced = block.size() - stream.avail_out;
    if (text.size() + produced > limit) {
      throw InputError("{} unpacks to more than the limit of {} MiB.", name, limit >> 20);
    }
    if (text.size() + produced > std::max(kHarmlessBytes, kMostGrowth * bytes.size())) {
      throw InputError(
          "{} unpacks to more than the limit of {} MiB and {} times its size. If it is sound, "
          "unpack it first.",
          name, kHarmlessBytes >> 20, kMostGrowth);
    }
    text.append(block, 0, produced);
    if (status != Z_STREAM_END) continue;
    if (!IsGzip(bytes.substr(bytes.size() - stream.avail_in))) return text;
    inflateReset(&stream);  // `cat a.gz b.gz` and bgzip write several members.
  }
}

}  // namespace dxp::inline formats
