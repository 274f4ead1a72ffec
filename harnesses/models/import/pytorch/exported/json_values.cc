#include "harnesses/models/import/pytorch/exported/json_values.h"

#include <ATen/ATen.h>

namespace dxp::pytorch {
namespace {

Operand List(const c10::TypePtr& item_type) {
  return {.literal = c10::impl::GenericList(item_type)};
}

// Infinities and NaN are written as strings.
double ReadFloat(const Json& number) {
  return number.is_string() ? std::stod(number.get<std::string>()) : number.get<double>();
}

c10::IValue ReadLiteral(const std::string& kind, const Json& value) {
  if (kind == "none") return {};
  if (kind == "int") return value.get<int64_t>();
  if (kind == "float") return ReadFloat(value);
  if (kind == "bool") return value.get<bool>();
  if (kind == "string") return value.get<std::string>();
  if (kind == "scalar_type") return ReadType(value);
  if (kind == "device") return at::Device(at::kCPU);
  if (kind == "layout" && value == 7) return at::kStrided;
  if (kind == "memory_format") {
    using enum at::MemoryFormat;
    return std::array{Preserve, Contiguous, ChannelsLast, ChannelsLast3d, Preserve}.at(value);
  }
  throw std::runtime_error(fmt::format("we lack arguments of the kind {:?}", kind));
}

c10::TypePtr WithoutOptional(const c10::TypePtr& type) {
  const auto optional = type->cast<c10::OptionalType>();
  return optional ? optional->getElementType() : type;
}

}  // namespace

at::ScalarType ReadType(const Json& code) {
  // The codes are c10's, plus one.
  const int number = code;
  if (number == 13) return at::kBFloat16;
  if (number < 1 || number > 12) {
    throw std::runtime_error(fmt::format("we lack the tensor type number {}", number));
  }
  return static_cast<at::ScalarType>(number - 1);
}

Shape ReadSizes(const Json& sizes) {
  Shape shape;
  for (const Json& size : sizes) shape.push_back(size.value("as_int", int64_t{-1}));
  return shape;
}

Operand ReadOperand(const Json& argument, const std::function<int(const std::string&)>& resolve) {
  if (!argument.is_object() || argument.size() != 1) {
    throw std::runtime_error("an argument is malformed");
  }
  const auto read = [&](const std::string& kind, const Json& value) -> Operand {
    if (kind == "tensor") return {resolve(value.at("name"))};
    if (!kind.starts_with("sym_") && kind != "optional_tensor")
      return {-1, ReadLiteral(kind, value)};
    if (value.contains("as_name")) return {resolve(value.at("as_name"))};
    if (value.contains("as_tensor")) return {resolve(value.at("as_tensor").at("name"))};
    return {-1, ReadLiteral(Member(value).first.substr(3), Member(value).second)};
  };
  const std::string kind = Member(argument).first.substr(3);
  if (!kind.ends_with('s')) return read(kind, argument.front());
  Operand list = List(c10::AnyType::get());
  for (const Json& item : argument.front()) {
    list.items.push_back(read(kind.substr(0, kind.size() - 1), item));
  }
  return list;
}

Operand Literal(const c10::IValue& value) {
  if (!value.isList()) return {.literal = value};
  Operand list = List(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) list.items.push_back({.literal = item});
  return list;
}

Operand Conform(Operand operand, const c10::Argument& parameter) {
  const auto to_float = [](Operand& one, const c10::TypePtr& type) {
    if (type->kind() == c10::TypeKind::FloatType && one.literal.isInt()) {
      one.literal = static_cast<double>(one.literal.toInt());
    }
  };
  const c10::TypePtr type = WithoutOptional(parameter.type());
  to_float(operand, type);
  const auto list_type = type->cast<c10::ListType>();
  if (!list_type || (operand.value < 0 && operand.literal.isNone())) return operand;
  Operand list = List(list_type->getElementType());
  list.items = operand.literal.isList() ? operand.items
                                        : std::vector<Operand>(parameter.N().value_or(1), operand);
  for (Operand& item : list.items) to_float(item, list_type->getElementType());
  return list;
}

}  // namespace dxp::pytorch
