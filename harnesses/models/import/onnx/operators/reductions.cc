#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

// Each of these reduces some axes to size 1.
Tensor Sum(const Tensor& x, const Shape& axes) { return x.sum(axes, true); }
Tensor L1(const Tensor& x, const Shape& axes) { return Sum(x.abs(), axes); }
Tensor SumSquare(const Tensor& x, const Shape& axes) { return Sum(x.square(), axes); }
Tensor LogSum(const Tensor& x, const Shape& axes) { return Sum(x, axes).log(); }
Tensor LogSumExp(const Tensor& x, const Shape& axes) { return x.logsumexp(axes, true); }

Tensor Real(const Tensor& x) { return x.is_floating_point() ? x : x.to(at::kDouble); }
Tensor Mean(const Tensor& x, const Shape& axes) { return Real(x).mean(axes, true); }
Tensor L2(const Tensor& x, const Shape& axes) {
  return at::linalg_vector_norm(Real(x), 2, axes, true);
}

Tensor Max(const Tensor& x, const Shape& axes) {
  return x.numel() == 0 ? Sum(x, axes) - INFINITY : x.amax(axes, true);
}

Tensor Min(const Tensor& x, const Shape& axes) {
  return x.numel() == 0 ? Sum(x, axes) + INFINITY : x.amin(axes, true);
}

Tensor Product(const Tensor& x, const Shape& axes) {
  Tensor result = x;
  for (const int64_t axis : axes) result = result.prod(axis, true);
  return result;
}

template <Tensor (*Function)(const Tensor&, const Shape&)>
void Reduce(Op& op) {
  op.Compute([fixed = op.Ints("axes"), keep = op.Flag("keepdims", true),
              none_if_empty = op.Flag("noop_with_empty_axes")](Inputs in) {
    const Tensor data = in[0];
    Shape axes = in.Ints(1, fixed);
    if (axes.empty() && (none_if_empty || data.dim() == 0)) {
      return Function(data.unsqueeze(0), {0}).squeeze(0).to(data.scalar_type());
    }
    if (axes.empty()) axes = ToInts(at::arange(data.dim()));
    const Tensor result = Function(data, axes).to(data.scalar_type());
    return keep ? result : result.squeeze(axes);
  });
}

// Over the positions of a feature map, with channels first or last, this is a global pooling.
template <Tensor (*Function)(const Tensor&, const Shape&)>
void ReduceOrPool(Op& op) {
  Shape axes = op.Known(1).defined() ? ToInts(op.Known(1)) : op.Ints("axes");
  std::ranges::sort(axes);
  for (const Shape& positions :
       {Shape{2, 3}, {-2, -1}, {1, 2}, {-3, -2}, {2, 3, 4}, {-3, -2, -1}}) {
    if (axes == positions) op.node.role = Role::kPool;
  }
  Reduce<Function>(op);
}

template <bool Largest>
void ArgExtreme(Op& op) {
  op.types = {Type::kInt64};
  op.Compute([axis = op.Int("axis", 0), keep = op.Flag("keepdims", true),
              last = op.Flag("select_last_index")](Inputs in) {
    const Tensor data = last ? in[0].flip(axis) : in[0];
    const Tensor places = Largest ? data.argmax(axis, keep) : data.argmin(axis, keep);
    return last ? data.size(axis) - 1 - places : places;
  });
}

void TopK(Op& op) {
  op.types = {op.types[0], Type::kInt64};
  op.Compute([axis = op.Int("axis", -1), k = op.Int("k", 1),
              largest = op.Flag("largest", true)](Inputs in) -> Results {
    // Unlike at::topk, a stable sort breaks ties as ONNX does.
    const auto [values, places] = in[0].sort(/*stable=*/true, axis, /*descending=*/largest);
    return {values.narrow(axis, 0, in.Int(1, k)), places.narrow(axis, 0, in.Int(1, k))};
  });
}

void CumSum(Op& op) {
  op.Compute([exclusive = op.Flag("exclusive"), reverse = op.Flag("reverse")](Inputs in) {
    const int64_t axis = in.Int(1);
    Tensor sums = (reverse ? in[0].flip(axis) : in[0]).cumsum(axis);
    if (exclusive) {
      sums = at::cat({at::zeros_like(sums.slice(axis, 0, 1)), sums.slice(axis, 0, -1)}, axis);
    }
    return reverse ? sums.flip(axis) : sums;
  });
}

constexpr Operator kOperators[] = {
    {"ArgMax", Role::kOther, ArgExtreme<true>},
    {"ArgMin", Role::kOther, ArgExtreme<false>},
    {"CumSum", Role::kOther, CumSum},
    {"ReduceL1", Role::kOther, Reduce<L1>},
    {"ReduceL2", Role::kOther, Reduce<L2>},
    {"ReduceLogSum", Role::kOther, Reduce<LogSum>},
    {"ReduceLogSumExp", Role::kOther, Reduce<LogSumExp>},
    {"ReduceMax", Role::kOther, ReduceOrPool<Max>},
    {"ReduceMean", Role::kOther, ReduceOrPool<Mean>},
    {"ReduceMin", Role::kOther, Reduce<Min>},
    {"ReduceProd", Role::kOther, Reduce<Product>},
    {"ReduceSum", Role::kOther, Reduce<Sum>},
    {"ReduceSumSquare", Role::kOther, Reduce<SumSquare>},
    {"TopK", Role::kOther, TopK},
};

}  // namespace

Family ReductionOperators() { return kOperators; }

}  // namespace dxp::onnx
