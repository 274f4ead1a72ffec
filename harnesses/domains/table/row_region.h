#pragma once

#include <cmath>

#include "harnesses/domains/constraint.h"
#include "harnesses/domains/table/column_facts.h"

namespace dxp::inline domains {

// How far one column may move. All numbers are in the units of Values, that is less the offset.

// The values that one seed's cell may take, beside its own.
struct Span {
  float low = 0;
  float high = 0;
};

struct ColumnBounds {
  size_t first = 0;       // Its place in Values.
  size_t categories = 0;  // Of a one-hot column, to which nothing below applies.
  Change change = Change::kEither;
  double least = -INFINITY;
  double most = INFINITY;
  double step = 0;  // 0: any number will do.
  double reach = INFINITY;
  double deviation = 0;  // 0: any change counts as 1 toward the total.

  bool frozen() const { return categories == 0 && (reach <= 0 || reach < step * (1 - 1e-9)); }

  float Round(double value) const {
    return static_cast<float>(step > 0 ? std::nearbyint(value / step) * step : value);
  }

  // Nothing if the cell cannot move. The cells that Column::Spell writes for the span are within
  // `distance` of the seed's own cell, even if a float does not hold that exactly.
  std::optional<Span> Around(float root, double distance) const;
};

// By the column's rules, within `max_change` deviations.
ColumnBounds BoundsOf(const Column& column, const std::optional<ColumnFacts>& facts,
                      double max_change);

// To any valid value.
ColumnBounds FullBounds(const Column& column, const std::optional<ColumnFacts>& facts);

// A cell that a lineage may change.
struct OpenCell {
  ColumnBounds allowed;
  Span span;  // Unless it is one-hot.

  // How far it can get from the seed's value.
  double Extent(const Values& root) const {
    const double own = root[allowed.first];
    return std::max(own - span.low, span.high - own);
  }
};

// A number is one parameter, scaled so that 1 is its farthest move. A one-hot column has a vote
// from 0 to 1 for each category; the highest wins if it is above a half, and else the seed's own
// stays.
std::unique_ptr<Region> MakeRowRegion(Origin origin, const std::vector<OpenCell>& cells);

}  // namespace dxp::inline domains
