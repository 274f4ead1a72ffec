// Compares the weights of two layers one by one.
#pragma once

#include "harnesses/models/verdict/pass.h"

namespace dxp::verdict {

// From 0 to 1: how alike the signs of two tensors with as many values are. Folding a normalisation
// and quantising keep most signs, and a matrix may be transposed.
double Likeness(const at::Tensor& reference, const at::Tensor& twin);

struct WeightChange {
  enum class Kind { kNone, kFew, kShifted, kScaledAcross, kReordered, kPruned, kRetrained };

  Kind kind = Kind::kNone;
  std::optional<int> neuron;
  std::string words;

  bool deliberate() const { return kind == Kind::kPruned || kind == Kind::kRetrained; }
};

// Both have a row for each neuron. A gain on a whole row is no change, since a normalisation or a
// scale may stand beside the weights in one model and within them in the other.
WeightChange CompareWeights(const Bounded& reference, const Bounded& twin);

}  // namespace dxp::verdict
