// All inputs of a campaign have one shape. It is the seeds' own where the models take that, so
// that a finding can be laid beside its seed; otherwise seeds are scaled as they are read.
#pragma once

#include <span>

#include "harnesses/seeds/sample.h"
#include "harnesses/settings/harness_spec.h"

namespace dxp::inline seeds {

class Framing {
 public:
  // Decides from the first few samples. Throws a Mismatch if no shape suits all the models.
  Framing(std::span<const Sample> first, std::vector<Consumer> consumers, InputSpec spec);

  InputKind kind() const { return kind_; }
  const Shape& shape() const { return shape_; }

  // Whether a seed is not of the campaign's shape, but the models declare that they take it as it
  // is.
  bool IsOtherSize(const Sample& sample) const;

  // Gives a sample the campaign's shape, or throws a Mismatch. Returns whether it was scaled.
  bool Fit(Sample& sample) const;

 private:
  std::vector<Shape> ImageShapes(std::span<const Sample> first) const;
  bool CanFit(const Sample& sample, const Shape& shape) const;
  [[noreturn]] void Refuse(const Sample& sample) const;

  std::vector<Consumer> consumers_;
  InputSpec spec_;
  bool all_resize_ = false;
  bool keeps_aspect_ = true;
  InputKind kind_;
  Shape shape_;
};

}  // namespace dxp::inline seeds
