// The element types of NumPy that hold real numbers.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace dxp {

struct NpyType {
  std::string_view name;  // "float32"
  std::string_view code;  // "f4"
  size_t size;
  // Both work on bytes in this machine's order, with any alignment.
  float (*read)(const char* from);
  void (*write)(float value, char* to);
};

std::span<const NpyType> NpyTypes();

}  // namespace dxp
