#include "corpus/formats/idx.h"

#include <algorithm>
#include <array>
#include <bit>

#include "corpus/base/error.h"

namespace dxp::inline formats {
namespace {

template <typename T>
T ReadBigEndian(const char* at) {
  std::array<char, sizeof(T)> bytes{};
  std::copy_n(at, sizeof(T), bytes.begin());
  if (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

template <typename T>
void Convert(const char* at, Values& values) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = ReadBigEndian<T>(at + (i * sizeof(T)));
}

struct IdxType {
  char code;
  const char* name;
  size_t bytes;
  void (*convert)(const char*, Values&);
};

constexpr std::array kTypes = {
    IdxType{0x08, "uint8", 1, Convert<uint8_t>}, IdxType{0x09, "int8", 1, Convert<int8_t>},
    IdxType{0x0b, "int16", 2, Convert<int16_t>}, IdxType{0x0c, "int32", 4, Convert<int32_t>},
    IdxType{0x0d, "float32", 4, Convert<float>}, IdxType{0x0e, "float64", 8, Convert<double>},
};

const IdxType* TypeOf(std::string_view bytes) {
  return std::ranges::find(kTypes, bytes[2], &IdxType::code);
}

}  // namespace

bool IsIdx(std::string_view bytes) {
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 && TypeOf(bytes) != kTypes.end() &&
         bytes[3] >= 1 && bytes[3] <= 8;
}

NpyArray DecodeIdx(std::string_view bytes, const std::string& name, size_t max_rows) {
  const IdxType& type = *TypeOf(bytes);
  const size_t rank = static_cast<uint8_t>(bytes[3]);
  const size_t header = 4 + (4 * rank);
  if (bytes.size() < header) throw InputError("{} is a truncated IDX file.", name);
  NpyArray array{.type = type.name};
  double needed = type.bytes;
  for (size_t axis = 0; axis < rank; ++axis) {
    array.shape.push_back(ReadBigEndian<uint32_t>(&bytes[4 + (4 * axis)]));
    needed *= array.shape.back();
  }
  if (rank == 1) throw InputError("{} is an IDX file of labels. Use the file of images.", name);
  if (needed == 0) throw InputError("{} is an IDX file with no values.", name);
  if (needed > bytes.size() - header) {
    throw InputError("{} is a truncated IDX file: {} values need {:.0f} bytes, but it has {}.",
                     name, Describe(array.shape), needed, bytes.size() - header);
  }
  array.shape[0] = std::min<size_t>(array.shape[0], max_rows);
  array.values.resize(Volume(array.shape));
  type.convert(&bytes[header], array.values);
  return array;
}

}  // namespace dxp::inline formats
