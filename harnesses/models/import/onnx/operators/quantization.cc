// Quantised values are floats that hold whole numbers. Rounding passes the gradient on; only
// saturation stops it, as it must where a ReLU was folded into the range.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/rounding.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

// Spreads a scale or zero point that is given for the tensor, along an axis, or for each block.
struct Granularity {
  int64_t axis;
  int64_t block;

  explicit Granularity(const Op& op) : axis(op.Int("axis", 1)), block(op.Int("block_size", 0)) {}

  Tensor Spread(const Tensor& parameter, const Tensor& data) const {
    if (parameter.numel() == 1) return parameter.view(Shape());
    if (block > 0) {
      const Tensor places = at::arange(data.size(axis), data.options().dtype(at::kLong));
      return parameter.index_select(axis, places.div(block, "floor"));
    }
    Shape shape(data.dim(), 1);
    shape.at(Axis(axis, data.dim())) = -1;
    return parameter.view(shape);
  }
};

// Dropping a zero point that is zero saves a pass over the data.
void DropZeroPoint(Op& op) {
  const Tensor zero_point = op.Known(2);
  if (zero_point.defined() && !zero_point.any().item<bool>()) op.inputs.resize(2);
}

Tensor Quantize(const Tensor& data, const Tensor& scale, const Tensor& zero_point,
                const TypeInfo& type) {
  const Tensor steps = data / scale;
  steps.detach().round_();
  if (zero_point.defined()) steps.detach().add_(zero_point);
  return Saturate(steps, type);
}

void QuantizeLinear(Op& op) {
  const auto declared = static_cast<Type>(op.Int("output_dtype", 0));
  const Type fallback = declared == Type::kUndefined ? Type::kUint8 : declared;
  op.types = {op.input(2).given() ? op.input(2).type : fallback};
  // A weight that is quantised in the graph comes out the same in every runtime.
  op.builder.graph().approximate |= !op.Known(0).defined();
  DropZeroPoint(op);
  const auto only = [&](size_t i, float otherwise) {
    const Tensor known = op.Known(i);
    return known.defined() && known.numel() == 1 ? known.item<float>() : otherwise;
  };
  const TypeInfo& whole = Info(op.types[0]);
  op.node.grid = {1, static_cast<float>(whole.low), static_cast<float>(whole.high), only(1, 1),
                  only(2, 0)};
  op.node.unrounded = [by = Granularity(op)](const Call& call) {
    const Inputs in{call};
    const Tensor steps = in[0] / by.Spread(in[1], in[0]);
    return Results{in.Has(2) ? steps + by.Spread(in[2], in[0]) : steps};
  };
  op.Compute([by = Granularity(op), &type = Info(op.types[0])](Inputs in) {
    return Quantize(in[0], by.Spread(in[1], in[0]), in.Has(2) ? by.Spread(in[2], in[0]) : Tensor(),
                    type);
  });
}

void DequantizeLinear(Op& op) {
  const auto declared = static_cast<Type>(op.Int("output_dtype", 0));
  op.types = {declared == Type::kUndefined ? op.input(1).type : declared};
  op.builder.graph().approximate = true;  // A runtime may quantise the other factor of a product.
  op.MarkQuantized(0);
  DropZeroPoint(op);
  op.Compute([by = Granularity(op)](Inputs in) {
    const Tensor centred = in.Has(2) ? in[0] - by.Spread(in[2], in[0]) : in[0];
    return centred.to(at::kFloat) * by.Spread(in[1], in[0]);
  });
}

// In a widened batch each input keeps the range that it would have alone.
void DynamicQuantizeLinear(Op& op) {
  op.types = {Type::kUint8, Type::kFloat, Type::kUint8};
  op.builder.graph().approximate = true;
  op.Compute([](Inputs in) -> Results {
    const Tensor data = in[0].detach();
    const int64_t rows = in.call.widen;
    const Tensor flat = data.reshape({rows, -1});
    const Tensor low = flat.amin(1).clamp_max(0);
    const Tensor range = flat.amax(1).clamp_min(0) - low;
    const Tensor step = at::where(range > 0, range / 255, 1);
    const auto spread = [&](const Tensor& by_row) {
      if (rows == 1) return by_row.view(Shape());
      Shape shape(data.dim(), 1);
      shape[0] = data.size(0);
      return by_row.repeat_interleave(data.size(0) / rows).view(shape);
    };
    const Tensor scale = spread(step);
    const Tensor zero_point = spread((-low / step).round().clamp(0, 255));
    return {Quantize(in[0], scale, zero_point, Info(Type::kUint8)), scale, zero_point};
  });
  op.node.unrounded = [kernel = op.node.kernel](const Call& call) {
    Results results = kernel(call);
    results[0] = (Inputs{call}[0] / results[1].toTensor()) + results[2].toTensor();
    return results;
  };
}

constexpr Operator kOperators[] = {
    {"DequantizeLinear", Role::kIdentity, DequantizeLinear},
    {"DynamicQuantizeLinear", Role::kOther, DynamicQuantizeLinear},
    {"QuantizeLinear", Role::kIdentity, QuantizeLinear},
    {"com.microsoft.DequantizeLinear", Role::kIdentity, DequantizeLinear},
    {"com.microsoft.QuantizeLinear", Role::kIdentity, QuantizeLinear},
};

}  // namespace

Family QuantizationOperators() { return kOperators; }

}  // namespace dxp::onnx
