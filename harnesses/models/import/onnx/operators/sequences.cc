// Lists of tensors, which PyTorch exports for unbind, chunk and lists built in loops.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using List = std::vector<at::Tensor>;

List ListOf(Inputs in) { return in.call.inputs.at(0).toTensorVector(); }

// Where input `i` points in a list, or `fallback`. It may point just past the end if `may_append`.
int64_t Position(Inputs in, size_t i, const List& list, int64_t fallback, bool may_append = false) {
  const int64_t given = in.Int(i, fallback);
  return may_append && given == std::ssize(list) ? given : Axis(given, std::ssize(list));
}

void SequenceEmpty(Op& op) {
  op.types = {static_cast<Type>(op.Int("dtype", 1))};
  op.Compute([](Inputs) { return List(); });
}

void SequenceConstruct(Op& op) {
  op.Compute([](Inputs in) { return in.Together(); });
}

void SequenceAt(Op& op) {
  op.Compute([](Inputs in) {
    const List list = ListOf(in);
    return list.at(Position(in, 1, list, 0));
  });
}

void SequenceInsert(Op& op) {
  op.Compute([](Inputs in) {
    List list = ListOf(in);
    if (list.size() >= kMaxSequence)
      throw BadFile("builds a sequence of over {} tensors", kMaxSequence);
    TORCH_CHECK(!list.empty() || in.Int(2) == 0, "its position is outside the sequence");
    list.insert(list.begin() + Position(in, 2, list, std::ssize(list), /*may_append=*/true), in[1]);
    return list;
  });
}

void SequenceLength(Op& op) {
  op.types = {Type::kInt64};
  op.Compute([](Inputs in) { return at::full({}, std::ssize(ListOf(in)), at::kLong); });
}

void SplitToSequence(Op& op) {
  op.Compute([axis = op.Int("axis", 0), keep = op.Flag("keepdims", true)](Inputs in) {
    if (!in.Has(1)) return keep ? in[0].split(1, axis) : in[0].unbind(axis);
    return in[1].dim() == 0 ? in[0].split(in.Int(1), axis) : in[0].split(in.Ints(1), axis);
  });
}

void ConcatFromSequence(Op& op) {
  op.Compute([axis = op.Int("axis", 0), stack = op.Flag("new_axis")](Inputs in) {
    return stack ? at::stack(ListOf(in), axis) : at::cat(ListOf(in), axis);
  });
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", Role::kOther, ConcatFromSequence},
    {"SequenceAt", Role::kOther, SequenceAt},
    {"SequenceConstruct", Role::kOther, SequenceConstruct},
    {"SequenceEmpty", Role::kOther, SequenceEmpty},
    {"SequenceInsert", Role::kOther, SequenceInsert},
    {"SequenceLength", Role::kOther, SequenceLength},
    {"SplitToSequence", Role::kOther, SplitToSequence},
};

}  // namespace

Family SequenceOperators() { return kOperators; }

}  // namespace dxp::onnx
