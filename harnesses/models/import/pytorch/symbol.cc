#include "harnesses/models/import/pytorch/symbol.h"

namespace dxp::pytorch {

SymbolPtr AsSymbol(const c10::IValue& value) {
  return value.isCapsule() ? c10::dynamic_intrusive_pointer_cast<Symbol>(value.toCapsule())
                           : SymbolPtr();
}

c10::IValue MapLeaves(const c10::IValue& value,
                      const std::function<c10::IValue(const c10::IValue&)>& change) {
  if (value.isList()) {
    c10::impl::GenericList list(value.toList().elementType());
    for (const c10::IValue& item : value.toListRef()) list.push_back(MapLeaves(item, change));
    return list;
  }
  if (value.isTuple()) {
    std::vector<c10::IValue> items;
    for (const c10::IValue& item : value.toTupleRef().elements()) {
      items.push_back(MapLeaves(item, change));
    }
    return c10::ivalue::Tuple::create(std::move(items));
  }
  return change(value);
}

c10::IValue Concrete(const c10::IValue& value) {
  return MapLeaves(value, [](const c10::IValue& leaf) {
    const SymbolPtr symbol = AsSymbol(leaf);
    return symbol ? symbol->value : leaf;
  });
}

bool DependsOnValues(const c10::IValue& value) {
  bool depends = false;
  MapLeaves(value, [&](const c10::IValue& leaf) {
    const SymbolPtr symbol = AsSymbol(leaf);
    depends |= symbol && symbol->from_values;
    return leaf;
  });
  return depends;
}

}  // namespace dxp::pytorch
