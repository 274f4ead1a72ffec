// While a model is recorded, each tensor, and each number that depends on the input, is a Symbol.
// Symbols travel inside IValues, so lists, tuples and dictionaries of them are PyTorch's own, and
// its operators on containers work on them unchanged.
#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <vector>

#include "harnesses/models/graph/graph.h"

namespace dxp::pytorch {

struct Symbol;
using SymbolPtr = c10::intrusive_ptr<Symbol>;

// How a tensor that shares another's memory is derived from it.
struct View {
  Node node;
  std::vector<SymbolPtr> inputs;  // The first is the tensor that is viewed.
  size_t output = 0;
  ValueId seen = kNoValue;  // The viewed tensor's id when this was last derived.
  int depth = 1;
};

struct Symbol : torch::CustomClassHolder {
  ValueId id = kNoValue;     // Changes whenever the tensor is written to.
  c10::IValue value;         // For the example input.
  bool from_values = false;  // Whether it depends on the input's values, not only on its shape.
  std::optional<View> view;
};

// Null if the value is no symbol.
SymbolPtr AsSymbol(const c10::IValue& value);

// Copies nested lists and tuples, with `change` applied to everything else.
c10::IValue MapLeaves(const c10::IValue& value,
                      const std::function<c10::IValue(const c10::IValue&)>& change);

// Replaces each symbol with its value for the example input.
c10::IValue Concrete(const c10::IValue& value);

bool DependsOnValues(const c10::IValue& value);

}  // namespace dxp::pytorch
