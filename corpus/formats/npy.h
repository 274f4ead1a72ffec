// NumPy's file for one array: a magic string, a header that is a Python dict, then the values.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "corpus/base/space.h"

namespace dxp::inline formats {

struct NpyArray {
  Shape shape;
  std::string type;  // NumPy's name, such as "uint8".
  Values values;     // In C order.
};

bool IsNpy(std::string_view bytes);

// Reads versions 1 to 3 with booleans, integers or floats of up to 64 bits, in either byte order
// and either axis order. Anything else throws an InputError that starts with `name`. Nothing is
// ever unpickled.
NpyArray DecodeNpy(std::string_view bytes, const std::string& name);

// For reading from a stream: how long the file that starts with `start` is at least. The answer
// is exact once `start` is that long. Throws like DecodeNpy as soon as `start` cannot be valid.
size_t NpyLength(std::string_view start, const std::string& name);

// Writes version 1. Values are rounded to the nearest that `type` holds; for integers NaN is 0.
std::string EncodeNpy(const Shape& shape, std::span<const float> values,
                      std::string_view type = "float32");

}  // namespace dxp::inline formats
