// Operators that rearrange a tensor's values.

#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <ATen/InferSize.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "corpus/base/space.h"
#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

// Runs a Reshape that was exported for one input on several. Sizes alone cannot tell which axis
// is the batch, so it remembers the node's first call, which is always for one input, and follows
// the axis that has grown since.
class ReshapeWidening {
 public:
  // The shape to give an input that the file asks to reshape to `target`, whose zeros are resolved.
  Shape Apply(const Shape& input, Shape target, int64_t widen);

 private:
  std::once_flag first_call_;
  Shape input_;
  Shape target_;
};

// The first axis that has `outer` values in the axes before it, and if `unit` is of size 1.
std::optional<size_t> AxisAfter(const Shape& shape, int64_t outer, bool unit) {
  int64_t before = 1;
  for (size_t axis = 0; axis < shape.size(); before *= shape[axis++]) {
    if (before == outer && (!unit || shape[axis] == 1)) return axis;
  }
  return std::nullopt;
}

Shape ReshapeWidening::Apply(const Shape& input, Shape target, int64_t widen) {
  std::call_once(first_call_, [&] {
    input_ = input;
    target_ = target;
  });
  // A target that has changed was computed from the batch, and is right as it is.
  if (widen == 1 || target != target_ || input == input_ || input.size() != input_.size()) {
    return target;
  }
  const auto grown = std::ranges::mismatch(input_, input).in1;
  const int64_t outer = Volume(Shape(input_.begin(), grown));
  Shape shape = at::infer_size(target, Volume(input_));

  // The batch gets an axis of its own back, whether it was merged as the outer or the inner part.
  std::optional<size_t> axis = AxisAfter(shape, outer, true);
  if (!axis) axis = AxisAfter(shape, outer * *grown, true);
  if (!axis && std::ranges::count(target, -1) > 0) return target;
  // Else it is merged with what follows it, unless those are the features.
  if (!axis) axis = AxisAfter(shape, outer, false);
  if (!axis) return target;
  if (*axis > 0 && *axis + 1 == shape.size() && shape[*axis] > 1) --*axis;
  shape[*axis] *= widen;
  return shape;
}

using at::Tensor;

void Reshape(Op& op) {
  if (const Tensor known = op.Known(1); known.defined() && known.numel() == 2) {
    if (ToInts(known)[0] <= 1) op.node.primitive.kind = Primitive::Kind::kFlatten;
  }
  op.Compute([copy_zeros = !op.Flag("allowzero"),
              widening = std::make_shared<ReshapeWidening>()](Inputs in) {
    Shape target = in.Ints(1);
    for (int64_t axis = 0; axis < std::ssize(target); ++axis) {
      if (copy_zeros && target[axis] == 0) target[axis] = in[0].size(axis);
    }
    return in[0].reshape(widening->Apply(in[0].sizes().vec(), target, in.call.widen));
  });
}

void Flatten(Op& op) {
  const int64_t axis = op.Int("axis", 1);
  if (axis == 1) op.node.primitive.kind = Primitive::Kind::kFlatten;
  op.Compute([axis](Inputs in) {
    const Tensor data = in[0];
    const int64_t split = axis == data.dim() ? axis : Axis(axis, data.dim());
    return data.reshape({c10::multiply_integers(data.sizes().slice(0, split)),
                         c10::multiply_integers(data.sizes().slice(split))});
  });
}

void Squeeze(Op& op) {
  op.Compute([fixed = op.Ints("axes")](Inputs in) {
    const Shape axes = in.Ints(1, fixed);
    return axes.empty() ? in[0].squeeze() : in[0].squeeze(axes);
  });
}

void Unsqueeze(Op& op) {
  op.Compute([fixed = op.Ints("axes")](Inputs in) {
    Tensor data = in[0];
    Shape axes = in.Ints(1, fixed);
    for (int64_t& axis : axes) axis = Axis(axis, data.dim() + std::ssize(axes));
    std::ranges::sort(axes);
    for (const int64_t axis : axes) data = data.unsqueeze(axis);
    return data;
  });
}

void Transpose(Op& op) {
  op.Compute([given = op.Ints("perm")](Inputs in) {
    Shape reversed(in[0].dim());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    return in[0].permute(given.empty() ? reversed : given);
  });
}

void Expand(Op& op) {
  if (const Tensor known = op.Known(1); known.defined()) CheckSize(CountValues(ToInts(known)));
  op.Compute([](Inputs in) {
    const Shape shape = at::infer_size(in[0].sizes(), in.Ints(1));
    CheckSize(CountValues(shape));
    return in[0].expand(shape);
  });
}

void Tile(Op& op) {
  if (const Tensor known = op.Known(1); known.defined()) CheckSize(CountValues(ToInts(known)));
  op.Compute([](Inputs in) {
    CheckSize(CountValues(in.Ints(1)) * static_cast<double>(in[0].numel()));
    return in[0].repeat(in.Ints(1));
  });
}

void Concat(Op& op) {
  op.Compute([axis = op.Int("axis", 1)](Inputs in) {
    std::vector<Tensor> parts = in.Together();
    double values = 0;
    for (const Tensor& part : parts) values += static_cast<double>(part.numel());
    CheckSize(values);
    if (in.call.widen == 1) return at::cat(parts, axis);
    // A constant part, such as a class token, was exported for one input.
    Shape shape = parts.at(0).sizes().vec();
    const int64_t joined = Axis(axis, std::ssize(shape));
    for (const Tensor& part : parts) {
      shape[joined] = part.size(joined);
      shape = at::infer_size(shape, part.sizes());
    }
    shape[joined] = -1;
    for (Tensor& part : parts) part = part.expand(shape);
    return at::cat(parts, axis);
  });
}

void Split(Op& op) {
  op.Compute([axis = op.Int("axis", 0), fixed = op.Ints("split"),
              count = std::ssize(op.types)](Inputs in) {
    const Shape sizes = in.Ints(1, fixed);
    const auto parts = sizes.empty() ? in[0].chunk(count, axis) : in[0].split(sizes, axis);
    return Results(parts.begin(), parts.end());
  });
}

void DepthToSpace(Op& op) {
  const int64_t block = op.Int("blocksize", 1);
  op.Compute([=, depth_last = op.String("mode", "DCR") == "DCR"](Inputs in) {
    const Tensor data = in[0];
    return at::pixel_shuffle(
        depth_last ? data.unflatten(1, {block * block, -1}).transpose(1, 2).flatten(1, 2) : data,
        block);
  });
}

void SpaceToDepth(Op& op) {
  op.Compute([block = op.Int("blocksize", 1)](Inputs in) {
    const Tensor by_channel = at::pixel_unshuffle(in[0], block);
    return by_channel.unflatten(1, {-1, block * block}).transpose(1, 2).flatten(1, 2);
  });
}

constexpr Operator kOperators[] = {
    {"Concat", Role::kOther, Concat},
    {"DepthToSpace", Role::kOther, DepthToSpace},
    {"Expand", Role::kOther, Expand},
    {"Flatten", Role::kReshape, Flatten},
    {"Reshape", Role::kReshape, Reshape},
    {"SpaceToDepth", Role::kOther, SpaceToDepth},
    {"Split", Role::kOther, Split},
    {"Squeeze", Role::kReshape, Squeeze},
    {"Tile", Role::kOther, Tile},
    {"Transpose", Role::kReshape, Transpose},
    {"Unsqueeze", Role::kReshape, Unsqueeze},
};

}  // namespace

Family ShapeOperators() { return kOperators; }

}  // namespace dxp::onnx
