#pragma once

#include <set>

#include "harnesses/models/bound_model.h"
#include "harnesses/models/twins/segments.h"

namespace dxp {

// One input on its way through a model's graph. Nodes run only when a value is asked for, so
// values can be put in along the way.
class LazyRun {
 public:
  LazyRun(const BoundModel& model, std::span<const float> input);

  // As neurons x positions.
  at::Tensor Exit(const Segment& segment) { return segment.View(Get(segment.exit.value)); }
  void SetExit(const Segment& segment, const at::Tensor& view);

  // The node will pass its first input on as it is.
  void Bypass(size_t node) { bypassed_.insert(node); }

  at::Tensor Get(ValueId value);
  Values Scores();

 private:
  const GraphEngine& engine_;
  std::vector<std::optional<c10::IValue>> values_;
  std::set<size_t> bypassed_;
  at::Device device_ = at::kCPU;
};

}  // namespace dxp
