#include "corpus/formats/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>

#include "corpus/base/error.h"
#include "corpus/base/files.h"

namespace dxp::inline formats {
namespace {

// The element types of NumPy that hold real numbers.

struct NpyType {
  std::string_view name;  // "float32"
  std::string_view code;  // "f4"
  size_t size;
  // Both work on bytes in this machine's order, with any alignment.
  float (*read)(const char* from);
  void (*write)(float value, char* to);
};

template <typename T>
float Read(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return static_cast<float>(value);
}

template <typename T>
T Nearest(float value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::is_integer) {
    if (std::isnan(value)) return 0;
    value = std::nearbyint(value);
    if (value <= static_cast<float>(Limits::min())) return Limits::min();
    if (value >= static_cast<float>(Limits::max())) return Limits::max();
  }
  return static_cast<T>(value);
}

template <typename T>
void Write(float value, char* to) {
  const T nearest = Nearest<T>(value);
  std::memcpy(to, &nearest, sizeof nearest);
}

template <typename T>
constexpr NpyType Type(std::string_view name, std::string_view code) {
  return {name, code, sizeof(T), Read<T>, Write<T>};
}

constexpr NpyType kTypes[] = {
    {"bool", "b1", 1, [](const char* from) { return *from != 0 ? 1.0F : 0.0F; },
     [](float value, char* to) { *to = value != 0 ? 1 : 0; }},
    Type<int8_t>("int8", "i1"),
    Type<int16_t>("int16", "i2"),
    Type<int32_t>("int32", "i4"),
    Type<int64_t>("int64", "i8"),
    Type<uint8_t>("uint8", "u1"),
    Type<uint16_t>("uint16", "u2"),
    Type<uint32_t>("uint32", "u4"),
    Type<uint64_t>("uint64", "u8"),
    Type<_Float16>("float16", "f2"),
    Type<float>("float32", "f4"),
    Type<double>("float64", "f8"),
};

std::span<const NpyType> NpyTypes() { return kTypes; }

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kPreamble = 12;  // Holds the header's length in any version.
constexpr size_t kMaxHeaderBytes = 1 << 16;
constexpr size_t kMaxAxes = 64;

struct Header {
  const NpyType* type = nullptr;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  size_t data_bytes = 0;
};

const NpyType* FindType(std::string_view NpyType::* field, std::string_view wanted) {
  const auto found = std::ranges::find(NpyTypes(), wanted, field);
  return found == NpyTypes().end() ? nullptr : &*found;
}

[[noreturn]] void Damaged(const std::string& name) {
  throw InputError("{} has a damaged NPY header.", name);
}

std::string_view Skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The header's text from the value of `key` onwards.
std::string_view ValueOf(std::string_view header, std::string_view key, const std::string& name) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) Damaged(name);
  const std::string_view value = Skip(header.substr(colon + 1), " ");
  if (value.empty()) Damaged(name);
  return value;
}

void ParseType(std::string_view text, Header& header, const std::string& name) {
  if (text[0] == '[') throw InputError("{} is a structured array. Save plain numbers.", name);
  const size_t end = text.find(text[0], 1);
  if (end == std::string_view::npos || end < 2) Damaged(name);
  header.big_endian = text[1] == '>';
  const std::string_view code = Skip(text.substr(1, end - 1), "<>|=");
  if (code.starts_with('O')) {
    throw InputError("{} holds Python objects, which are never unpickled. Save numbers.", name);
  }
  header.type = FindType(&NpyType::code, code);
  if (header.type == nullptr) {
    throw InputError("{} has the type {:?}, but only booleans, integers and floats are read.", name,
                     code.substr(0, 16));
  }
}

void ParseShape(std::string_view text, Header& header, const std::string& name) {
  if (text[0] != '(') Damaged(name);
  uint64_t volume = 1;  // Without the empty axes, so that no product of sizes can overflow.
  // Python 2 wrote an L after each number.
  for (text = Skip(text.substr(1), " "); !text.starts_with(')'); text = Skip(text, "L, ")) {
    uint64_t size = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (error != std::errc() || header.shape.size() == kMaxAxes) Damaged(name);
    if (size > kMaxFileBytes / header.type->size / volume) {
      throw InputError("{} declares more than the limit of {} MiB.", name, kMaxFileBytes >> 20);
    }
    volume *= std::max<uint64_t>(size, 1);
    header.shape.push_back(static_cast<int64_t>(size));
    text.remove_prefix(end - text.data());
  }
  header.data_bytes = Volume(header.shape) * header.type->size;
}

// Where the header's text starts and ends. `bytes` holds at least the preamble.
std::pair<size_t, size_t> LocateHeader(std::string_view bytes, const std::string& name) {
  const int version = static_cast<unsigned char>(bytes[6]);
  if (version < 1 || version > 3) {
    throw InputError("{} is in NPY version {}, but only 1 to 3 are read.", name, version);
  }
  const size_t width = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::copy_n(&bytes[8], width, reinterpret_cast<char*>(&length));
  if (length > kMaxHeaderBytes) Damaged(name);
  return {8 + width, 8 + width + length};
}

Header ParseHeader(std::string_view bytes, const std::string& name) {
  const auto [start, end] = LocateHeader(bytes, name);
  const std::string_view text = bytes.substr(start, end - start);
  Header header;
  ParseType(ValueOf(text, "descr", name), header, name);
  ParseShape(ValueOf(text, "shape", name), header, name);
  header.fortran_order = ValueOf(text, "fortran_order", name).starts_with("True");
  return header;
}

Values ToCOrder(const Values& values, const Shape& shape) {
  Values ordered(values.size());
  for (size_t from = 0; from < values.size(); ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t size : shape) {
      to = (to * size) + (rest % size);
      rest /= size;
    }
    ordered[to] = values[from];
  }
  return ordered;
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

size_t NpyLength(std::string_view start, const std::string& name) {
  if (!IsNpy(start) && !kMagic.starts_with(start)) throw InputError("{} is not an NPY file.", name);
  if (start.size() < kPreamble) return kPreamble;
  const size_t end = LocateHeader(start, name).second;
  return start.size() < end ? end : end + ParseHeader(start, name).data_bytes;
}

NpyArray DecodeNpy(std::string_view bytes, const std::string& name) {
  if (const size_t length = NpyLength(bytes, name); bytes.size() < length) {
    throw InputError("{} is cut short: it has {} bytes, but needs {}.", name, bytes.size(), length);
  }
  const Header header = ParseHeader(bytes, name);
  NpyArray array{header.shape, std::string(header.type->name), Values(Volume(header.shape))};
  const char* next = bytes.data() + LocateHeader(bytes, name).second;
  std::array<char, sizeof(double)> swapped{};
  for (float& value : array.values) {
    if (header.big_endian) std::reverse_copy(next, next + header.type->size, swapped.begin());
    value = header.type->read(header.big_endian ? swapped.data() : next);
    next += header.type->size;
  }
  if (header.fortran_order) array.values = ToCOrder(array.values, array.shape);
  return array;
}

std::string EncodeNpy(const Shape& shape, std::span<const float> values, std::string_view type) {
  const NpyType* element = FindType(&NpyType::name, type);
  if (element == nullptr || Volume(shape) != std::ssize(values)) {
    throw std::invalid_argument(
        fmt::format("cannot write {} values as {} {}", values.size(), Describe(shape), type));
  }
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   element->size == 1 ? '|' : '<', element->code,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr size_t kAlignment = 64;
  const size_t used = kMagic.size() + 4 + header.size() + 1;
  header.append(kAlignment - (used % kAlignment), ' ') += '\n';

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  bytes += header;
  const size_t start = bytes.size();
  bytes.resize(start + (values.size() * element->size));
  for (size_t i = 0; i < values.size(); ++i) {
    element->write(values[i], &bytes[start + (i * element->size)]);
  }
  return bytes;
}

}  // namespace dxp::inline formats
