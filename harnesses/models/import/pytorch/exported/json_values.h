// The types, shapes and literals of torch.export's JSON. Malformed ones throw.
#pragma once

#include "corpus/base/json.h"
#include "corpus/base/space.h"
#include "harnesses/models/import/pytorch/exported/program.h"

namespace dxp::pytorch {

using Json = JsonWith<std::map>;

// The name and the value of an object's first member, which is how the format writes a union.
inline std::pair<std::string, const Json&> Member(const Json& object) {
  if (!object.is_object() || object.empty())
    throw std::runtime_error("a value in its graph has no kind");
  return {object.begin().key(), object.front()};
}

at::ScalarType ReadType(const Json& code);

// -1 for a size that is not fixed.
Shape ReadSizes(const Json& sizes);

// Reads an argument such as {"as_ints": [1, 1]}. `resolve` gives the value that a name stands for.
Operand ReadOperand(const Json& argument, const std::function<int(const std::string&)>& resolve);

// Converts a literal, or a list's type, to what an operator's schema asks for.
Operand Conform(Operand operand, const c10::Argument& parameter);

// A literal as an operand.
Operand Literal(const c10::IValue& value);

}  // namespace dxp::pytorch
