// A kind of valid change, with its bound.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "corpus/base/input.h"
#include "corpus/base/random.h"

namespace dxp::inline domains {

// Where one lineage may go. Every constraint is a box of parameters with a differentiable map to
// inputs, so a mutator is written once for all of them, and no step can leave the budget.

// A place in a region, unrounded.
using Point = std::vector<float>;

struct Box {
  Point low;
  Point high;
  Point rest;        // The point that gives the root.
  float radius = 0;  // A step of this length is a full one.
  Shape grid;        // Rows, columns and depth: which parameters are neighbours.
  float grain = 0;   // The step that parameters are rounded to, where there are many.
};

// For parameters that each pick one of many changes, and none at 0. It is so wide that a search
// does not come to rest at its edge.
inline Box BoxOfChoices(int count) {
  constexpr float kEdge = 0x1p21F;
  constexpr float kStep = 0x1p12F;
  return {Point(count, -kEdge), Point(count, kEdge), Point(count), kStep, {1, count, 1}, 1};
}

class Region {
 public:
  Region(Origin origin, Space space) : origin_(std::move(origin)), space_(std::move(space)) {}
  virtual ~Region() = default;

  const Origin& origin() const { return origin_; }
  const Box& box() const { return box_; }

  // The origin of the input at a point. A region that cannot tell the point from the values
  // records it here; Locate and Contains then answer for the input that it was reopened from.
  virtual Origin OriginAt(const Point& /*point*/) const { return origin_; }

  // For a set: the features whose slopes PullBack is given, in place of all.
  virtual std::span<const int> support() const { return {}; }

  // The input at a point, clipped and rounded to what its file can hold.
  virtual void Render(const Point& point, Values& values) const = 0;

  // Turns a gradient by the input at `point` into one by the parameters.
  virtual Point PullBack(const Point& point, std::span<const float> gradient) const = 0;

  // Whether the parameters are the input's values, so that PullBack changes nothing.
  virtual bool is_plain() const { return false; }

  // The point nearest to an input of this region.
  virtual Point Locate(const Values& values) const = 0;

  virtual bool Contains(const Values& values) const = 0;

 protected:
  const Values& root() const { return origin_.root->values; }
  const Space& space() const { return space_; }

  // Clips values to the space's range, and rounds them if it holds whole numbers.
  void Settle(Values& values) const;

  Box box_;

 private:
  Origin origin_;
  Space space_;
};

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

}  // namespace dxp::inline domains
