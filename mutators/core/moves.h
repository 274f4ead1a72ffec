// Moves inside a box. None leaves it.
#pragma once

#include "corpus/base/random.h"
#include "harnesses/domains/constraint.h"

namespace dxp::inline mutator_core {

// Moves each parameter by `stride` full steps, up where `direction` is positive and down where it
// is negative. A negative stride goes the other way.
void Step(const Box& box, const Point& direction, float stride, Point& point);

// Adds `rate` times `direction`.
void Add(const Box& box, const Point& direction, double rate, Point& point);

// The most that a linear function with the slope `sign * gradient` can gain from `point`.
float Reach(const Box& box, const Point& gradient, float sign, const Point& point);

// What a linear function gains on the way from one point to another.
float Gain(const Point& gradient, const Point& from, const Point& to);

// Moves as little as it can to change a linear function by `change`, or as near as the box allows.
void Shift(const Box& box, const Point& gradient, float change, Point& point);

// Rounds to the grain, so that the point is what the models see.
void Snap(const Box& box, Point& point);

// Adds noise of up to `stride` full steps.
void Jitter(const Box& box, float stride, Rng& rng, Point& point);

// Moves a random patch of about `share` of the parameters, each of its channels as one.
void Patch(const Box& box, float share, float stride, Rng& rng, Point& point);

// From `from` at 0 to `to` at 1. Parameters are dithered, so that they do not all round to their
// next value at once.
Point Between(const Box& box, Point from, Point to, float share);

// Adds `gradient`, scaled to a sum of magnitudes of `weight`, to what is kept of `momentum`.
void Blend(const Point& gradient, float weight, float keep, Point& momentum);

}  // namespace dxp::inline mutator_core
