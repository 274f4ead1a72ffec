// Pairs the segments of two models, and their neurons, by shape and by value. Names play no part,
// since converters and quantisers change them.
#pragma once

#include "harnesses/models/compare/segments.h"

namespace dxp::inline compare {

// A model as the alignment sees it.
struct Side {
  Side(const BoundModel& model, std::span<const float> probe);

  const Graph& graph() const { return model.graph()->graph(); }

  const BoundModel& model;
  std::vector<Segment> segments;
};

// Two segments that hold the same quantity.
struct Link {
  const Segment* reference = nullptr;
  const Segment* suspect = nullptr;
  // The neurons that both have, as each numbers them. Undefined where the widths are equal.
  at::Tensor in_reference;
  at::Tensor in_suspect;

  // A view of one side as the other numbers its neurons, with 0 for those that it lacks.
  at::Tensor ToSuspect(const at::Tensor& view) const;
  at::Tensor ToReference(const at::Tensor& view) const;
};

// The length of a difference over the root mean square of the two lengths; infinite for NaN.
double RelativeError(const at::Tensor& a, const at::Tensor& b);

// In the order of both graphs. There must be a seed.
std::vector<Link> Align(const Side& reference, const Side& suspect, std::span<const Values> seeds);

}  // namespace dxp::inline compare
