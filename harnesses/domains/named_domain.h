#pragma once

// A domain whose values have names, which a features file gives.

#include "corpus/formats/codec.h"
#include "harnesses/domains/constraint.h"
#include "harnesses/settings/harness_spec.h"
#include "harnesses/seeds/seeds.h"

namespace dxp {

struct NamedDomain {
  Space space;  // With its codec.
  std::vector<std::unique_ptr<Constraint>> constraints;
  // Makes one more, for a constraint that learns from the seeds. May be empty.
  std::function<std::unique_ptr<Constraint>(const std::vector<Sample>&)> constrain;
  // Applied to each model's preprocessing, for instance to standardise the columns.
  std::function<void(ModelSpec&)> prepare = [](ModelSpec&) {};
};

// The constraints of these domains, and the bounds in HarnessSpec::bounds that they take.
std::vector<std::string> NamedConstraints();
std::vector<std::string> NamedBounds();

// Throws an InputError unless the model takes as many values as the features file describes.
void CheckWidth(const Consumer& consumer, const Space& space, const std::string& features);

// Nothing if the inputs are images or tensors. Throws an InputError.
std::optional<NamedDomain> LoadNamedDomain(const HarnessSpec& spec, const SeedSources& sources,
                                           const Messages& messages);

}  // namespace dxp
