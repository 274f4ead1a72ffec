#include "harnesses/models/import/pytorch/script/structure.h"

#include <torch/csrc/jit/ir/constants.h>

namespace dxp::pytorch {
namespace {

namespace aten = c10::aten;
namespace prim = c10::prim;
using torch::jit::Node;

// Whether an operator treats the items of containers alike, whatever they are.
bool IsGeneric(const c10::FunctionSchema& schema) {
  return std::ranges::any_of(schema.arguments(), [](const c10::Argument& argument) {
    return argument.type()->hasFreeVariables() && argument.type()->kind() != c10::TypeKind::VarType;
  });
}

// Indices and keys are settled; the items stay symbols.
void RunGeneric(const Node& node, Stack& stack) {
  const std::vector<c10::Argument>& parameters = node.schema().arguments();
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].type()->hasFreeVariables()) stack[i] = Settle(stack[i]);
  }
  node.getOperation()(stack);
}

void RunObject(const Node& node, Recorder& recorder, Stack& stack) {
  if (node.kind() == prim::CreateObject) {
    const auto type = node.output()->type()->expect<c10::ClassType>();
    stack = {c10::ivalue::Object::create(c10::StrongTypePtr(type->compilation_unit(), type),
                                         type->numAttributes())};
    return;
  }
  const auto object = stack[0].toObject();
  const std::string& name = node.s(c10::attr::name);
  const bool module = object->type()->is_module();
  if (node.kind() == prim::GetAttr) {
    stack = {module ? recorder.Constant(object->getAttr(name)) : object->getAttr(name)};
    // Containers of the model itself must not be changed by the recording.
    if (module && stack[0].isGenericDict()) {
      c10::impl::GenericDict copy = stack[0].toGenericDict().copy();
      for (const auto& entry : copy) entry.setValue(recorder.Constant(entry.value()));
      stack[0] = copy;
    }
  } else if (module) {
    throw Unsupported("it changes its attribute " + name);
  } else {
    object->setAttr(name, stack[1]);
    stack.clear();
  }
}

bool RunContainer(const Node& node, Stack& stack) {
  switch (node.kind()) {
    case prim::ListConstruct: {
      c10::impl::GenericList list(node.output()->type()->containedType(0));
      for (const c10::IValue& item : stack) list.push_back(item);
      stack = {list};
      return true;
    }
    case prim::ListUnpack:
      stack = stack[0].toListRef().vec();
      return true;
    case prim::TupleConstruct:
      stack = {c10::ivalue::Tuple::createNamed(stack, node.output()->type())};
      return true;
    case prim::TupleUnpack:
      stack = stack[0].toTupleRef().elements().vec();
      return true;
    case prim::TupleIndex:
      stack[1] = Settle(stack[1]);
      node.getOperation()(stack);
      return true;
    case prim::DictConstruct: {
      const c10::TypePtr& type = node.output()->type();
      const c10::impl::GenericDict dict(type->containedType(0), type->containedType(1));
      for (size_t i = 0; i < stack.size(); i += 2)
        dict.insert_or_assign(Settle(stack[i]), stack[i + 1]);
      stack = {dict};
      return true;
    }
    default:
      if (node.maybeSchema() == nullptr || !IsGeneric(node.schema())) return false;
      RunGeneric(node, stack);
      return true;
  }
}

}  // namespace

c10::IValue Settle(const c10::IValue& value) {
  if (DependsOnValues(value)) throw Unsupported("its control flow depends on the input's values");
  return Concrete(value);
}

bool RunStructure(const Node& node, Recorder& recorder, Stack& stack) {
  // We want gradients whatever the model says, and with them it avoids its fused kernels.
  const std::string_view name = node.kind().toUnqualString();
  if (name == "requires_grad" || name == "is_grad_enabled" || name == "set_grad_enabled") {
    stack = Stack(node.outputs().size(), true);
    return true;
  }
  switch (node.kind()) {
    case prim::Constant:  // A function has no value.
      stack = {recorder.Constant(torch::jit::toIValue(node.output()).value_or(c10::IValue()))};
      return true;
    case prim::CreateObject:
    case prim::GetAttr:
    case prim::SetAttr:
      RunObject(node, recorder, stack);
      return true;
    case prim::unchecked_cast:
    case prim::unchecked_unwrap_optional:
    case aten::_unwrap_optional:
      return true;
    case prim::isinstance:
      stack[0] = std::ranges::any_of(node.tys(c10::attr::types), [&](const c10::TypePtr& type) {
        return Concrete(stack[0]).type()->isSubtypeOf(*type);
      });
      return true;
    case aten::__is__:
    case aten::__isnot__:
      for (c10::IValue& value : stack) value = Concrete(value);
      node.getOperation()(stack);
      return true;
    case prim::Enter:
    case prim::Exit:
      if (!node.input(0)->type()->str().ends_with(".no_grad")) return false;
      [[fallthrough]];
    case aten::warn:
    case prim::Print:
    case prim::Uninitialized:
      stack = Stack(node.outputs().size());
      return true;
    default:
      return RunContainer(node, stack);
  }
}

}  // namespace dxp::pytorch
