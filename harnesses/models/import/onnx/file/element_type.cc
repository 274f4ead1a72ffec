#include "harnesses/models/import/onnx/file/element_type.h"

#include <fmt/format.h>

#include <algorithm>

#include "harnesses/models/graph/graph.h"

namespace dxp::onnx {
namespace {

constexpr TypeInfo kTypes[] = {
    {Type::kFloat, "float32", 32, at::kFloat, at::kFloat},
    {Type::kDouble, "float64", 64, at::kDouble, at::kDouble},
    {Type::kHalf, "float16", 16, at::kHalf, at::kFloat},
    {Type::kBfloat16, "bfloat16", 16, at::kBFloat16, at::kFloat},
    {Type::kBool, "bool", 8, at::kBool, at::kBool},
    {Type::kInt4, "int4", 4, at::kChar, at::kFloat, -8, 7},
    {Type::kUint4, "uint4", 4, at::kByte, at::kFloat, 0, 15},
    {Type::kInt8, "int8", 8, at::kChar, at::kFloat, -128, 127},
    {Type::kUint8, "uint8", 8, at::kByte, at::kFloat, 0, 255},
    {Type::kInt16, "int16", 16, at::kShort, at::kFloat, -32768, 32767},
    {Type::kUint16, "uint16", 16, at::kUInt16, at::kFloat, 0, 65535},
    {Type::kInt32, "int32", 32, at::kInt, at::kLong, -0x1p31, 0x1p31 - 1},
    {Type::kUint32, "uint32", 32, at::kUInt32, at::kLong, 0, 0x1p32 - 1},
    {Type::kInt64, "int64", 64, at::kLong, at::kLong, -0x1p62, 0x1p62},
    {Type::kUint64, "uint64", 64, at::kUInt64, at::kLong, 0, 0x1p62},
};

}  // namespace

const TypeInfo* FindType(Type type) {
  const auto* found = std::ranges::find(kTypes, type, &TypeInfo::type);
  return found == std::end(kTypes) ? nullptr : found;
}

const TypeInfo& Info(Type type) {
  if (const TypeInfo* info = FindType(type)) return *info;
  if (type == Type::kString) throw Unsupported("we lack tensors of strings");
  throw Unsupported(fmt::format("we lack ONNX's element type {}", static_cast<int>(type)));
}

}  // namespace dxp::onnx
