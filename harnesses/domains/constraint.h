// A kind of valid change, with its bound.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "corpus/random.h"
#include "harnesses/domains/region.h"

namespace dxp {

// Immutable, so it may be used from several threads.
class Constraint {
 public:
  virtual ~Constraint() = default;

  virtual std::string name() const = 0;

  // What may change, in words.
  virtual std::string Describe() const = 0;

  // Whether Place has a choice to make, for which a gradient helps.
  virtual bool takes_hint() const { return false; }

  // Whether a gradient by the input says which way to move in its regions.
  virtual bool has_gradients() const { return true; }

  // Chooses a rule's parameters for a new lineage. `hint` is empty, or the direction in which the
  // search would like to move the root.
  virtual std::vector<int> Place(const Root& /*root*/, std::span<const float> /*hint*/,
                                 Rng& /*rng*/) const {
    return {};
  }

  // Null if the parameters, which may come from a file, are not valid under today's bound.
  virtual std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const = 0;
};

// `bound` is the value of the flag of the same name, if given. Throws an InputError if the name is
// unknown, or the bound or the space does not suit the constraint.
std::unique_ptr<Constraint> MakeConstraint(const std::string& name, const Space& space,
                                           std::optional<double> bound);

std::vector<std::string> ConstraintNames();

using ConstraintFactory =
    std::function<std::unique_ptr<Constraint>(const Space& space, std::optional<double> bound)>;

// Adds a choice for -constraint on images and tensors, and a flag of that name for its bound. It
// must come before the flags are parsed.
void RegisterConstraint(const std::string& name, ConstraintFactory make);

}  // namespace dxp
