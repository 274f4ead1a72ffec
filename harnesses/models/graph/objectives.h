// The objectives of a batch as tensors, so that a GPU goes from the forward pass to the backward
// one without asking the host. They give what Weigh gives.
#pragma once

#include "harnesses/models/graph/layers.h"

namespace dxp::inline graph {

class BatchObjectives {
 public:
  // The batch may have more rows than there are objectives. `layers` must outlive this.
  BatchObjectives(std::span<const Objective> objectives, const std::vector<TappedLayer>& layers,
                  int64_t batch, int64_t classes);

  // What must be on the device before Differentiate.
  std::vector<at::Tensor*> uploads();

  struct Result {
    at::Tensor values;     // Rows x 1.
    at::Tensor gradients;  // As `rows`; always finite.
  };

  Result Differentiate(const Trace& trace, const at::Tensor& rows, const at::Tensor& scores) const;

 private:
  // Terms that are read from the same values in the same way. A row has at most one of them.
  struct Group {
    Objective::Kind kind;
    const TappedLayer* layer;  // Null for the scores.
    int depth;                 // The terms' place in their sums.
    int count;                 // For kLargest.

    auto operator<=>(const Group&) const = default;
  };

  static at::Tensor Read(const Group& group, const Trace& trace, const at::Tensor& scores);
  static at::Tensor Slopes(const Group& group, const at::Tensor& marks, const at::Tensor& values);

  // For each: rows x values, with as much of the slopes as is known before the run.
  std::map<Group, at::Tensor> marks_;
};

}  // namespace dxp::inline graph
