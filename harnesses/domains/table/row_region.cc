#include "harnesses/domains/table/row_region.h"

#include <algorithm>
#include <limits>

namespace dxp::inline domains {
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
ColumnBounds Valid(const Column& column, const std::optional<ColumnFacts>& facts) {
  ColumnBounds allowed{.first = column.first, .categories = column.one_hot ? column.width() : 0};
  if (column.is_choice()) {
    allowed.least = 0;
    allowed.most = column.type == ColumnType::kBoolean ? 1 : column.categories.size() - 1;
    allowed.step = 1;
    return allowed;
  }
  const bool inferred = column.type == ColumnType::kInferred && facts;
  const bool whole = column.type == ColumnType::kWhole || (inferred && facts->whole);
  allowed.step = column.step.value_or(whole ? 1 : 0);
  if (column.min || facts)
    allowed.least = (column.min ? *column.min : facts->least) - column.offset;
  if (column.max || (inferred && facts->binary))
    allowed.most = column.max.value_or(1) - column.offset;
  return allowed;
}

class RowRegion : public Region {
 public:
  RowRegion(Origin origin, const std::vector<OpenCell>& cells) : Region(std::move(origin), {}) {
    for (const OpenCell& cell : cells) {
      if (cell.allowed.categories > 0) continue;
      const Number& number = numbers_.emplace_back(Number{cell, cell.Extent(root())});
      const double own = root()[cell.allowed.first];
      box_.low.push_back(std::min(0.0, (cell.span.low - own) / number.scale));
      box_.high.push_back(std::max(0.0, (cell.span.high - own) / number.scale));
    }
    for (const OpenCell& cell : cells) {
      const size_t count = cell.allowed.categories;
      if (count == 0) continue;
      const size_t own = Largest(&root()[cell.allowed.first], count);
      choices_.push_back({cell.allowed.first, count, own, box_.low.size()});
      box_.low.insert(box_.low.end(), count, 0);
      for (size_t i = 0; i < count; ++i) box_.high.push_back(i == own ? 0 : 1);
    }
    if (box_.low.empty()) box_.low = box_.high = {0};  // Mutators need a parameter.
    box_.rest.resize(box_.low.size());
    box_.radius = 1;
    box_.grid = {1, std::ssize(box_.low), 1};
  }

  void Render(const Point& point, Values& values) const override {
    values = root();
    for (size_t i = 0; i < numbers_.size(); ++i) {
      const auto& [allowed, span] = numbers_[i].cell;
      float& value = values[allowed.first];
      const double wanted = value + (point[i] * numbers_[i].scale);
      const float valid = std::clamp(allowed.Round(wanted), span.low, span.high);
      // The seed's own value is always allowed, though it may be off the steps or the range.
      if (std::abs(valid - wanted) < std::abs(value - wanted)) value = valid + 0;
    }
    for (const Choice& choice : choices_) {
      values[choice.first + choice.own] = 0;
      values[choice.first + Winner(choice, point)] = 1;
    }
  }

  Point PullBack(const Point& point, std::span<const float> gradient) const override {
    Point slopes(point.size());
    for (size_t i = 0; i < numbers_.size(); ++i)
      slopes[i] = gradient[numbers_[i].cell.allowed.first] * numbers_[i].scale;
    // Sign steps would raise every better category alike, so only the extremes get a slope.
    for (const Choice& choice : choices_) {
      const float* own = &gradient[choice.first];
      const auto [least, most] = std::minmax_element(own, own + choice.count);
      for (const float* one : {least, most, own + Winner(choice, point)})
        slopes[choice.votes + (one - own)] = *one - own[choice.own];
    }
    return slopes;
  }

  Point Locate(const Values& values) const override {
    Point point = box_.rest;
    for (size_t i = 0; i < numbers_.size(); ++i) {
      const size_t place = numbers_[i].cell.allowed.first;
      point[i] = (double{values[place]} - root()[place]) / numbers_[i].scale;
    }
    for (const Choice& choice : choices_)
      point[choice.votes + Largest(&values[choice.first], choice.count)] = 0.75F;
    for (size_t i = 0; i < point.size(); ++i)
      point[i] = std::clamp(point[i], box_.low[i], box_.high[i]);
    return point;
  }

  bool Contains(const Values& values) const override {
    Values valid = root();
    for (const Number& number : numbers_) {
      const auto& [allowed, span] = number.cell;
      const float value = values[allowed.first];
      if (value >= span.low && value <= span.high && allowed.Round(value) == value)
        valid[allowed.first] = value;
    }
    for (const Choice& choice : choices_) {
      valid[choice.first + choice.own] = 0;
      valid[choice.first + Largest(&values[choice.first], choice.count)] = 1;
    }
    return values == valid;
  }

 private:
  struct Number {
    OpenCell cell;
    double scale;
  };

  struct Choice {
    size_t first;
    size_t count;
    size_t own;    // The seed's category.
    size_t votes;  // Their place in a point.
  };

  static size_t Largest(const float* values, size_t count) {
    return std::max_element(values, values + count) - values;
  }

  static size_t Winner(const Choice& choice, const Point& point) {
    const size_t best = Largest(&point[choice.votes], choice.count);
    return point[choice.votes + best] > 0.5F ? best : choice.own;
  }

  std::vector<Number> numbers_;  // The first parameters.
  std::vector<Choice> choices_;
};

}  // namespace

std::optional<Span> ColumnBounds::Around(float root, double distance) const {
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

ColumnBounds BoundsOf(const Column& column, const std::optional<ColumnFacts>& facts,
                      double max_change) {
  ColumnBounds allowed = Valid(column, facts);
  allowed.change = column.change;
  if (!column.is_choice()) {
    allowed.deviation = column.std.value_or(facts ? facts->deviation : 0);
    allowed.reach = allowed.deviation > 0 ? max_change * allowed.deviation : 0;
  }
  allowed.reach = column.limit.value_or(allowed.reach);
  return allowed;
}

ColumnBounds FullBounds(const Column& column, const std::optional<ColumnFacts>& facts) {
  ColumnBounds allowed = Valid(column, facts);
  if (facts && std::isinf(allowed.most)) allowed.most = facts->most - column.offset;
  if (std::isinf(allowed.least) || std::isinf(allowed.most)) allowed.reach = 0;
  return allowed;
}

std::unique_ptr<Region> MakeRowRegion(Origin origin, const std::vector<OpenCell>& cells) {
  return std::make_unique<RowRegion>(std::move(origin), cells);
}

}  // namespace dxp::inline domains
