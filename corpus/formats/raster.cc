#include "corpus/formats/raster.h"

#include <leptonica/allheaders.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "corpus/base/text.h"
#include "corpus/formats/image.h"

namespace dxp::inline formats {
namespace {

using std::string_view_literals::operator""sv;

using PixPtr = std::unique_ptr<Pix, decltype([](Pix* pix) { pixDestroy(&pix); })>;

bool Has(std::string_view bytes, size_t at, std::string_view part) {
  return at <= bytes.size() && bytes.substr(at).starts_with(part);
}

// Bytes past the end count as zeros.
size_t LittleEndian(std::string_view bytes, size_t at, size_t count) {
  size_t number = 0;
  for (size_t i = 0; i < count && at + i < bytes.size(); ++i)
    number |= size_t{static_cast<uint8_t>(bytes[at + i])} << (8 * i);
  return number;
}

// Empty for any other file. Leptonica's own test takes every text that starts with "BM" or "MM".
std::string_view FormatOf(std::string_view bytes) {
  if (Has(bytes, 0, "RIFF") && Has(bytes, 8, "WEBP")) return "WebP";
  if (Has(bytes, 0, "BM") && Has(bytes, 15, "\0\0\0"sv)) return "BMP";
  if (Has(bytes, 0, "GIF87a") || Has(bytes, 0, "GIF89a")) return "GIF";
  for (const std::string_view start : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (bytes.starts_with(start)) return "TIFF";
  }
  const bool pnm = bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6';
  return pnm && Trim(bytes.substr(2, 1)).empty() ? "PNM" : "";
}

// Leptonica prints "Error in FUNCTION: CAUSE" at each level of its calls. The first is the cause.
thread_local std::string first_complaint;

void OnMessage(const char* message) {
  const std::string_view text = Trim(message);
  if (first_complaint.empty() && text.starts_with("Error in "))
    first_complaint = FirstLine(Trim(text.substr(text.find(':') + 1)));
}

[[noreturn]] void Refuse(const std::string& name, std::string_view format, std::string_view cause) {
  throw InputError(
      "{} is a {} file that is damaged, or of a kind that is not read: {}. Save it again as PNG.",
      name, format, cause.empty() ? "it cannot be decoded" : cause);
}

// Leptonica refuses an animation, and decodes a GIF file just to tell its size. So the file is
// ended after its first picture, whose size is checked on the way.
std::string FirstPictureOfGif(std::string_view gif, const std::string& name) {
  const auto palette_bytes = [&](size_t flags_at) -> size_t {
    const size_t flags = LittleEndian(gif, flags_at, 1);
    return (flags & 0x80) != 0 ? 6 << (flags & 7) : 0;
  };
  for (size_t at = 13 + palette_bytes(10); at < gif.size();) {
    const bool picture = gif[at] == ',';
    if (picture) {
      Image{static_cast<int64_t>(LittleEndian(gif, at + 7, 2)),
            static_cast<int64_t>(LittleEndian(gif, at + 5, 2))}
          .CheckSize(name);
    }
    at += picture ? 11 + palette_bytes(at + 9) : 2;
    while (at < gif.size() && gif[at] != 0) at += 1 + LittleEndian(gif, at, 1);
    if (++at <= gif.size() && picture) return std::string(gif.substr(0, at)) + ';';
  }
  Refuse(name, "GIF", "it is truncated");
}

std::optional<std::string_view> FindWebpChunk(std::string_view webp, std::string_view kind) {
  for (size_t at = 12; at + 8 <= webp.size();) {
    const size_t size = LittleEndian(webp, at + 4, 4);
    if (Has(webp, at, kind)) return webp.substr(at + 8, size);
    at += 8 + size + (size % 2);
  }
  return std::nullopt;
}

PixPtr Read(std::string_view bytes, std::string_view format, const std::string& name) {
  static std::once_flag quiet;
  std::call_once(quiet, leptSetStderrHandler, OnMessage);
  first_complaint.clear();
  const auto* data = reinterpret_cast<const l_uint8*>(bytes.data());
  int width = 0;
  int height = 0;
  if (pixReadHeaderMem(data, bytes.size(), nullptr, &width, &height, nullptr, nullptr, nullptr) !=
      0)
    Refuse(name, format, first_complaint);
  Image{height, width}.CheckSize(name);
  PixPtr pix(pixReadMem(data, bytes.size()));
  // After some errors it returns as much as it has read.
  if (!pix || !first_complaint.empty()) Refuse(name, format, first_complaint);
  // It takes the 16-bit values of a PGM file for little-endian, which they are not.
  if (bytes.starts_with("P5") && pixGetDepth(pix.get()) == 16)
    pix.reset(pixConvert16To8(pix.get(), L_LS_BYTE));
  return pix;
}

Image ToImage(Pix* pix) {
  int colour = pixGetDepth(pix) >= 24 ? 1 : 0;
  if (PixColormap* palette = pixGetColormap(pix)) pixcmapHasColor(palette, &colour);
  const PixPtr words(pixConvertTo32(pix));
  if (!words) throw std::bad_alloc();
  Image image{pixGetHeight(pix), pixGetWidth(pix), pixGetSpp(pix) == 4 ? 4 : colour != 0 ? 3 : 1};
  image.pixels.reserve(image.height * image.width * image.channels);
  for (const l_uint32 rgba : std::span(pixGetData(words.get()), image.height * image.width)) {
    for (int channel = 0; channel < image.channels; ++channel)
      image.pixels.push_back(static_cast<uint8_t>(rgba >> (24 - (8 * channel))));
  }
  if (image.channels == 4) DropAlpha(image);
  return image;
}

}  // namespace

bool IsRaster(std::string_view bytes) { return !FormatOf(bytes).empty(); }

Image DecodeRaster(std::string_view bytes, const std::string& name) {
  const std::string_view format = FormatOf(bytes);
  const auto read = [&](std::string_view file) { return ToImage(Read(file, format, name).get()); };
  if (format == "GIF") return read(FirstPictureOfGif(bytes, name));
  // Leptonica darkens what is transparent in a TIFF file, and turns one orientation the wrong way.
  if (format == "TIFF") return Upright(read(AsStored(std::string(bytes))), bytes);
  if (format != "WebP") return read(bytes);
  if (FindWebpChunk(bytes, "ANIM")) Refuse(name, format, "it is an animation");
  std::string_view exif = FindWebpChunk(bytes, "EXIF").value_or("");
  if (exif.starts_with("Exif\0\0"sv)) exif.remove_prefix(6);
  return Upright(read(bytes), exif);
}

}  // namespace dxp::inline formats
