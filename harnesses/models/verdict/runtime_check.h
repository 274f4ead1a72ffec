// Judges a model's runtime apart from its file. Our graph of the file is the third opinion, so this
// works even where an optimiser breaks the reference and the twin alike.
#pragma once

#include "harnesses/models/api/twin_check.h"

namespace dxp::verdict {

struct RuntimeDoubt {
  // Set if some setting of the runtime gives our graph's answer. If none does, either may be wrong.
  std::optional<Fault> fault;
};

class RuntimeCheck {
 public:
  // `reference` is null, or a model of which this one is a twin. Both must outlive the check. The
  // seeds show how much the model's rounding moves its outputs.
  RuntimeCheck(const Model& model, const Model* reference, TwinCheck::Inputs seeds);

  // Nothing if the runtime computes the file on the seeds, or if the model is a black box.
  const std::optional<RuntimeDoubt>& on_seeds() const { return on_seeds_; }

  // The rows on which it does not, and then the reason for one.
  std::vector<size_t> FindStrays(TwinCheck::Inputs inputs) const;
  RuntimeDoubt Narrow(std::span<const float> input) const;

  // Whether the model gives different seeds other answers in one batch than alone, though it takes
  // batches of any size.
  std::optional<Fault> CheckBatch(TwinCheck::Inputs seeds) const;

 private:
  const Model& model_;
  const Model* reference_;
  double noise_ = 0;  // The usual length of what rounding does to the outputs.
  std::optional<RuntimeDoubt> on_seeds_;
};

// For a twin that fails on `other`, a seed of another size than `seed`: the first node whose result
// does not change its shape as the reference's values do. `resized` is the reference for that size.
// The fault is empty if that cannot be told.
Fault LocateFixedSize(const Model& reference, const Model& twin, std::span<const float> seed,
                      const Model& resized, std::span<const float> other);

}  // namespace dxp::verdict
