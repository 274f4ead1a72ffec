// Non-maximum suppression. It gives indices, through which the chosen boxes keep their gradient.

#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

// `boxes` holds the least and the largest corner of each.
float Overlap(const at::TensorAccessor<float, 2>& boxes, int64_t a, int64_t b) {
  const auto area = [&](int64_t one) {
    return (boxes[one][2] - boxes[one][0]) * (boxes[one][3] - boxes[one][1]);
  };
  float both = 1;
  for (const int axis : {0, 1}) {
    both *= std::max(0.0F, std::min(boxes[a][axis + 2], boxes[b][axis + 2]) -
                               std::max(boxes[a][axis], boxes[b][axis]));
  }
  return both > 0 ? both / (area(a) + area(b) - both) : 0;
}

void NonMaxSuppression(Op& op) {
  op.types = {Type::kInt64};
  op.Compute([centred = op.Flag("center_point_box")](Inputs in) {
    const Tensor given = in[0].detach().to(at::kCPU, at::kFloat);
    const Tensor first = given.narrow(2, 0, 2);
    const Tensor second = given.narrow(2, 2, 2);
    const Tensor corners = centred ? at::cat({first - (second / 2), first + (second / 2)}, 2)
                                   : at::cat({first.minimum(second), first.maximum(second)}, 2);
    const Tensor scores = in[1].detach().to(at::kCPU, at::kFloat);
    const int64_t most = in.Int(2);
    const float most_overlap = in.Has(3) ? in[3].item<float>() : 0;
    const float least_score = in.Has(4) ? in[4].item<float>() : -INFINITY;
    if (corners.size(1) != scores.size(2))
      throw std::runtime_error("boxes and scores differ in number");

    Shape chosen;
    for (int64_t image = 0; image < scores.size(0); ++image) {
      const Tensor own = corners[image];
      const auto boxes = own.accessor<float, 2>();
      for (int64_t label = 0; label < scores.size(1); ++label) {
        const auto [sorted, order] =
            scores[image][label].sort(/*stable=*/true, 0, /*descending=*/true);
        Shape kept;
        for (const int64_t box : ToInts(order.masked_select(sorted > least_score))) {
          if (std::ssize(kept) >= most) break;
          const auto covers = [&](int64_t better) {
            return Overlap(boxes, better, box) > most_overlap;
          };
          if (std::ranges::any_of(kept, covers)) continue;
          kept.push_back(box);
          chosen.insert(chosen.end(), {image, label, box});
        }
      }
    }
    return at::tensor(chosen, at::kLong).view({std::ssize(chosen) / 3, 3}).to(in[0].device());
  });
}

constexpr Operator kOperators[] = {{"NonMaxSuppression", Role::kOther, NonMaxSuppression}};

}  // namespace

Family DetectionOperators() { return kOperators; }

}  // namespace dxp::onnx
