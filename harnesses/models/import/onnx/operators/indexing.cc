// Operators that read or write a tensor at places that another tensor gives.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

Tensor FromStart(const Tensor& places, int64_t size) {
  return at::where(places < 0, places + size, places);
}

// Turns the tuples along the last axis of `places` into indices of `sizes`, flattened.
Tensor Flat(const Tensor& places, at::IntArrayRef sizes) {
  Tensor flat = at::zeros_like(places.select(-1, 0));
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    flat = (flat * sizes[i]) + FromStart(places.select(-1, i), sizes[i]);
  }
  return flat;
}

Tensor Take(const Tensor& data, int64_t axis, const Tensor& places) {
  Shape shape = data.sizes().vec();
  shape.insert(shape.erase(shape.begin() + axis), places.sizes().begin(), places.sizes().end());
  return data.index_select(axis, places.flatten()).reshape(shape);
}

void Gather(Op& op) {
  // A quantised embedding is looked up first, and dequantised afterwards.
  const Tensor table = op.Known(0);
  if (table.defined() && table.dim() == 2 && Info(op.input(0).type).narrow()) op.MarkQuantized(0);
  op.Compute([given = op.Int("axis", 0)](Inputs in) {
    const int64_t axis = Axis(given, in[0].dim());
    if (in[1].dim() == 0) return in[0].select(axis, in.Int(1));
    return Take(in[0], axis, FromStart(in.Indices(1, in[0]), in[0].size(axis)));
  });
}

void GatherElements(Op& op) {
  op.Compute([axis = op.Int("axis", 0)](Inputs in) {
    return in[0].gather(axis, FromStart(in.Indices(1, in[0]), in[0].size(axis)));
  });
}

void GatherNd(Op& op) {
  op.Compute([batch_axes = op.Int("batch_dims", 0)](Inputs in) {
    const Tensor data = in[0];
    const int64_t depth = in[1].size(-1);
    const at::IntArrayRef indexed = data.sizes().slice(batch_axes, depth);
    Tensor places = Flat(in.Indices(1, data), indexed);
    Shape batches = data.sizes().slice(0, batch_axes).vec();
    batches.resize(places.dim(), 1);
    places = places + (at::arange(Volume(batches), places.options()).view(batches) *
                       c10::multiply_integers(indexed));
    return Take(data.flatten(0, batch_axes + depth - 1), 0, places);
  });
}

// ATen's name for the node's reduction, or "" if updates replace.
std::string Reduction(const Op& op) {
  static const std::map<std::string, std::string> kNames = {
      {"none", ""}, {"add", "sum"}, {"mul", "prod"}, {"max", "amax"}, {"min", "amin"}};
  const auto found = kNames.find(op.String("reduction", "none"));
  if (found == kNames.end()) op.Lack("this reduction");
  return found->second;
}

Tensor Scatter(const Tensor& data, int64_t axis, const Tensor& places, const Tensor& updates,
               const std::string& reduction) {
  const Tensor values = updates.to(data.options());
  return reduction.empty() ? data.scatter(axis, places, values)
                           : data.scatter_reduce(axis, places, values, reduction);
}

void ScatterElements(Op& op) {
  op.Compute([axis = op.Int("axis", 0), reduction = Reduction(op)](Inputs in) {
    return Scatter(in[0], axis, FromStart(in.Indices(1, in[0]), in[0].size(axis)), in[2],
                   reduction);
  });
}

void ScatterNd(Op& op) {
  op.Compute([reduction = Reduction(op)](Inputs in) {
    const Tensor data = in[0];
    const at::IntArrayRef indexed = data.sizes().slice(0, in[1].size(-1));
    const Tensor rows = data.reshape({c10::multiply_integers(indexed), -1});
    const Tensor places = Flat(in.Indices(1, data), indexed).reshape({-1, 1});
    const Shape shape{places.size(0), rows.size(1)};
    return Scatter(rows, 0, places.expand(shape), in[2].reshape(shape), reduction).view_as(data);
  });
}

void Compress(Op& op) {
  op.Compute([flat = !op.Has("axis"), axis = op.Int("axis", 0)](Inputs in) {
    const Tensor places = in.Indices(1, in[0]).nonzero().flatten();
    return (flat ? in[0].flatten() : in[0]).index_select(axis, places);
  });
}

void NonZero(Op& op) {
  op.types = {Type::kInt64};
  op.Compute([](Inputs in) { return in[0].nonzero().t(); });
}

void OneHot(Op& op) {
  op.types = {op.input(2).type};
  op.Compute([axis = op.Int("axis", -1)](Inputs in) {
    const int64_t depth = in.Int(1);
    CheckSize(static_cast<double>(depth) * static_cast<double>(in[0].numel()));
    const Tensor places = FromStart(in.Indices(0, in[2]), depth).unsqueeze(-1);
    const Tensor hot = places == at::arange(depth, places.options());
    return at::where(hot, in[2][1], in[2][0]).movedim(-1, axis);
  });
}

void ReverseSequence(Op& op) {
  op.Compute([batch = op.Int("batch_axis", 1), time = op.Int("time_axis", 0)](Inputs in) {
    const Tensor data = in[0].movedim({batch, time}, {-2, -1});
    const Tensor lengths = in.Indices(1, data).unsqueeze(1);
    const Tensor steps = at::arange(data.size(-1), lengths.options());
    const Tensor places = at::where(steps < lengths, lengths - 1 - steps, steps);
    return data.gather(-1, places.expand_as(data)).movedim({-2, -1}, {batch, time});
  });
}

constexpr Operator kOperators[] = {
    {"Compress", Role::kOther, Compress},
    {"Gather", Role::kOther, Gather},
    {"GatherElements", Role::kOther, GatherElements},
    {"GatherND", Role::kOther, GatherNd},
    {"NonZero", Role::kOther, NonZero},
    {"OneHot", Role::kOther, OneHot},
    {"ReverseSequence", Role::kOther, ReverseSequence},
    {"Scatter", Role::kOther, ScatterElements},
    {"ScatterElements", Role::kOther, ScatterElements},
    {"ScatterND", Role::kOther, ScatterNd},
};

}  // namespace

Family IndexingOperators() { return kOperators; }

}  // namespace dxp::onnx
