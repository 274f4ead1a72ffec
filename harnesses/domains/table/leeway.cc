#include "harnesses/domains/table/leeway.h"

#include <algorithm>
#include <limits>

namespace dxp {
namespace {

constexpr double kRoundingOfSteps = 1e-9;  // 0.3 / 0.1 is less than 3.
constexpr double kLargest = std::numeric_limits<float>::max();

// The first valid float at or above `edge`.
float Above(double edge, double step) {
  if (step > 0) edge = std::ceil((edge / step) - kRoundingOfSteps) * step;
  auto value = static_cast<float>(edge);
  const double meant = step > 0 ? std::nearbyint(value / step) * step : value;
  if (meant < edge) value = std::nextafter(value, INFINITY);
  // The shortest decimal of a fraction may lie below it.
  return step == 0 && value != std::floor(value) ? std::nextafter(value, INFINITY) : value;
}

// The valid values, with no upper end unless the features file or the type gives one.
Leeway Valid(const Column& column, const std::optional<ColumnFacts>& facts) {
  Leeway leeway{.first = column.first, .categories = column.one_hot ? column.width() : 0};
  if (column.is_choice()) {
    leeway.least = 0;
    leeway.most = column.type == ColumnType::kBoolean ? 1 : column.categories.size() - 1;
    leeway.step = 1;
    return leeway;
  }
  const bool inferred = column.type == ColumnType::kInferred && facts;
  const bool whole = column.type == ColumnType::kWhole || (inferred && facts->whole);
  leeway.step = column.step.value_or(whole ? 1 : 0);
  if (column.min || facts) leeway.least = (column.min ? *column.min : facts->least) - column.offset;
  if (column.max || (inferred && facts->binary))
    leeway.most = column.max.value_or(1) - column.offset;
  return leeway;
}

}  // namespace

std::optional<Span> Leeway::Around(float root, double distance) const {
  const double extent = std::abs(root) + (std::isfinite(distance) ? distance : 0);
  const bool exact = step > 0 && extent < 0x1p22 * step && Round(root) == root;
  const double centre = exact ? std::nearbyint(root / step) * step : root;
  if (!exact) distance -= extent * 0x1p-22;
  const double low = change == Change::kIncrease ? centre : centre - distance;
  const double high = change == Change::kDecrease ? centre : centre + distance;
  const Span span{Above(std::max({low, least, -kLargest}), step) + 0,
                  0 - Above(-std::min({high, most, kLargest}), step)};
  if (span.low > span.high || (span.low == root && span.high == root)) return std::nullopt;
  return span;
}

Leeway BoundedLeeway(const Column& column, const std::optional<ColumnFacts>& facts,
                     double max_change) {
  Leeway leeway = Valid(column, facts);
  leeway.change = column.change;
  if (!column.is_choice()) {
    leeway.deviation = column.std.value_or(facts ? facts->deviation : 0);
    leeway.reach = max_change * leeway.deviation;
  }
  leeway.reach = column.limit.value_or(leeway.reach);
  return leeway;
}

Leeway FullLeeway(const Column& column, const std::optional<ColumnFacts>& facts) {
  Leeway leeway = Valid(column, facts);
  if (facts && std::isinf(leeway.most)) leeway.most = facts->most - column.offset;
  if (std::isinf(leeway.least) || std::isinf(leeway.most)) leeway.reach = 0;
  return leeway;
}

}  // namespace dxp
