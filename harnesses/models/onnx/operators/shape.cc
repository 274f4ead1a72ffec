// Operators that rearrange a tensor's values.
#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>

#include "harnesses/models/onnx/operators/families.h"
#include "harnesses/models/onnx/operators/widening.h"

namespace dxp::onnx {
namespace {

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
