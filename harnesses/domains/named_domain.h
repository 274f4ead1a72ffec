#pragma once

// A domain whose values have names, which a features file gives.

#include "corpus/formats/codec.h"
#include "harnesses/domains/constraint.h"
#include "harnesses/seeds/seeds.h"
#include "harnesses/settings/harness_spec.h"

namespace dxp::inline domains {

struct NamedDomain {
  Space space;  // With its codec.
  std::vector<std::unique_ptr<Constraint>> constraints;
  // Makes one more, for a constraint that learns from the seeds. May be empty.
  std::function<std::unique_ptr<Constraint>(const std::vector<Sample>&)> constrain;
  // Applied to each model's preprocessing, for instance to standardise the columns.
  std::function<void(ModelSpec&)> prepare = [](ModelSpec&) {};
};

}  // namespace dxp::inline domains
