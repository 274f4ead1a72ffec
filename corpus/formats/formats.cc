#include "corpus/formats/formats.h"

#include <algorithm>
#include <array>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "corpus/formats/codec.h"
#include "corpus/formats/gzip.h"
#include "corpus/formats/idx.h"
#include "corpus/formats/jpeg.h"
#include "corpus/formats/origin.h"
#include "corpus/formats/png.h"
#include "corpus/formats/raster.h"
#include "corpus/formats/sound.h"
#include "corpus/formats/zip.h"

namespace dxp::inline formats {
namespace {

constexpr const char* kInputMember = "input.npy";

struct File {
  std::string_view bytes;
  std::string name;
  size_t max_rows;
};

Decoded FromImage(const Image& image) {
  NpyArray array{{image.height, image.width, image.channels},
                 "uint8",
                 Values(image.pixels.begin(), image.pixels.end())};
  return {{{Block::Content::kImage, std::move(array)}}};
}

Decoded ReadPng(const File& file) {
  const Png png = DecodePng(file.bytes, file.name);
  Decoded decoded = FromImage(png.image);
  if (!png.origin.empty()) {
    decoded.origin = DecodeOrigin(png.origin, png.image.pixels.size(), file.name);
  }
  return decoded;
}

Decoded ReadJpeg(const File& file) { return FromImage(DecodeJpeg(file.bytes, file.name)); }

Decoded ReadRaster(const File& file) { return FromImage(DecodeRaster(file.bytes, file.name)); }

Decoded ReadIdx(const File& file) {
  Decoded decoded;
  decoded.blocks.push_back(
      {Block::Content::kRows, DecodeIdx(file.bytes, file.name, file.max_rows)});
  return decoded;
}

Decoded ReadNpy(const File& file) {
  Decoded decoded;
  decoded.blocks.push_back({Block::Content::kArray, DecodeNpy(file.bytes, file.name)});
  return decoded;
}

Decoded ReadNpz(const File& file) {
  const ZipReader archive(file.bytes, file.name);
  Decoded decoded{ReadArrays(archive, file.name)};
  if (decoded.blocks.size() == 1) decoded.blocks[0].member.clear();
  if (archive.Has(kOriginMember)) {
    decoded.blocks.resize(1);
    decoded.origin =
        DecodeOrigin(archive.Read(kOriginMember), decoded.blocks[0].array.values.size(), file.name);
  }
  return decoded;
}

struct Format {
  bool (*matches)(std::string_view bytes);
  Decoded (*read)(const File& file);
};

constexpr std::array kFormats = {
    Format{IsPng, ReadPng}, Format{IsJpeg, ReadJpeg}, Format{IsIdx, ReadIdx},
    Format{IsNpy, ReadNpy}, Format{IsZip, ReadNpz},   Format{IsRaster, ReadRaster},
};

// Image formats that are only recognised, to tell the user what to do.
struct Signature {
  const char* format;
  size_t offset;
  std::string_view bytes;
};

constexpr std::array kOtherImages = {
    Signature{"a HEIC", 4, "ftyphei"},  Signature{"a HEIC", 4, "ftypmif1"},
    Signature{"an AVIF", 4, "ftypavi"}, Signature{"a JPEG 2000", 4, "jP  "},
    Signature{"a DICOM", 128, "DICM"},
};

const char* OtherImageFormat(std::string_view bytes) {
  for (const Signature& one : kOtherImages) {
    if (one.offset <= bytes.size() && bytes.substr(one.offset).starts_with(one.bytes))
      return one.format;
  }
  return nullptr;
}

}  // namespace

std::vector<Block> ReadArrays(const ZipReader& archive, const std::string& name) {
  std::vector<Block> arrays;
  std::optional<InputError> skipped;  // An archive may hold class names or objects too.
  for (const std::string& member : archive.Names()) {
    if (!member.ends_with(".npy")) continue;
    try {
      arrays.push_back({Block::Content::kArray,
                        DecodeNpy(archive.Read(member), fmt::format("{}:{}", name, member)),
                        member.substr(0, member.size() - 4)});
    } catch (const InputError& error) {
      skipped = error;
    }
  }
  if (arrays.empty())
    throw skipped.value_or(InputError("{} is a zip archive with no NumPy array.", name));
  return arrays;
}

bool HasInputExtension(const std::filesystem::path& path) {
  constexpr std::string_view kExtensions[] = {
      ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".pbm",   ".pgm", ".ppm",
      ".pnm", ".idx", ".npy",  ".npz",  ".gz",  ".csv", ".tsv",  ".txt", ".jsonl", ".wav", ".flac"};
  return std::ranges::count(kExtensions, Lower(path.extension().string())) > 0;
}

bool LacksOrigin(std::string_view bytes) {
  return IsJpeg(bytes) || IsRaster(bytes) || (IsPng(bytes) && !MayHoldOrigin(bytes));
}

Decoded Decode(std::string_view bytes, const std::string& name, size_t max_rows) {
  std::string unpacked;
  if (IsGzip(bytes)) bytes = unpacked = Gunzip(bytes, name, kMaxFileBytes);
  if (bytes.empty()) throw InputError("{} is empty.", name);
  for (const Format& format : kFormats) {
    if (format.matches(bytes)) return format.read({bytes, name, max_rows});
  }
  for (const char* extension : {".csv", ".tsv", ".csv.gz", ".tsv.gz"}) {
    if (!Lower(name).ends_with(extension)) continue;
    throw InputError(
        "{} is a table, which needs -features=FILE: a CSV with the header name,change,mean,std and "
        "a line for each column that the models take.",
        name);
  }
  if (IsSound(bytes)) throw InputError("{} is a sound, but the first seed is none.", name);
  if (const char* format = OtherImageFormat(bytes)) {
    throw InputError("{} is {} image. Convert it to PNG or JPEG.", name, format);
  }
  throw InputError("{} is not a PNG, JPEG, WebP, BMP, TIFF, GIF, PNM, IDX, NPY or NPZ file.", name);
}

std::string Encode(const Input& input, const Space& space) {
  if (space.codec) return space.codec->Encode(input);
  std::string origin = EncodeOrigin(input.origin, space);
  if (space.kind == InputKind::kImage) {
    return EncodePng({{space.shape[0], space.shape[1], space.shape[2],
                       std::vector<uint8_t>(input.values.begin(), input.values.end())},
                      std::move(origin)});
  }
  return WriteZip({{kInputMember, EncodeNpy(space.shape, input.values)}, {kOriginMember, origin}});
}

std::string FileName(std::string_view bytes, const Space& space) {
  if (space.codec) return Hex(Hash(bytes)) + space.codec->extension();
  return Hex(Hash(bytes)) + (space.kind == InputKind::kImage ? ".png" : ".npz");
}

}  // namespace dxp::inline formats
