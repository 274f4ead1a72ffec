// ONNX's element types, and how our graph carries each. Halves and integers of up to 16 bits are
// float32 tensors that hold only values of their type, so that gradients pass through them.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

namespace dxp::onnx {

// Numbered as in onnx.proto. A file may hold other numbers.
enum class Type : int {
  kUndefined = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kHalf = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
  kUint4 = 21,
  kInt4 = 22,
};

struct TypeInfo {
  Type type;
  std::string_view name;  // NumPy's.
  int bits;
  at::ScalarType stored;   // In a file or a runtime; 4-bit values after unpacking.
  at::ScalarType carried;  // In our graph.
  double low = 0;          // The range, for an integer type.
  double high = 0;

  bool whole() const { return low < high; }
  bool half() const { return bits == 16 && !whole(); }
  bool narrow() const { return bits <= 16 && whole(); }
};

// Null for a type that we cannot compute with, such as strings and 8-bit floats.
const TypeInfo* FindType(Type type);

// Throws Unsupported where FindType gives null.
const TypeInfo& Info(Type type);

}  // namespace dxp::onnx
