#include "corpus/formats/npy_types.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace dxp {
namespace {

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

}  // namespace

std::span<const NpyType> NpyTypes() { return kTypes; }

}  // namespace dxp
