#include "harnesses/domains/table/row_region.h"

#include <algorithm>

namespace dxp {
namespace {

class RowRegion : public Region {
 public:
  RowRegion(Origin origin, const std::vector<OpenCell>& cells) : Region(std::move(origin), {}) {
    for (const OpenCell& cell : cells) {
      if (cell.leeway.categories > 0) continue;
      const Number& number = numbers_.emplace_back(Number{cell, cell.Extent(root())});
      const double own = root()[cell.leeway.first];
      box_.low.push_back(std::min(0.0, (cell.span.low - own) / number.scale));
      box_.high.push_back(std::max(0.0, (cell.span.high - own) / number.scale));
    }
    for (const OpenCell& cell : cells) {
      const size_t count = cell.leeway.categories;
      if (count == 0) continue;
      const size_t own = Largest(&root()[cell.leeway.first], count);
      choices_.push_back({cell.leeway.first, count, own, box_.low.size()});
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
      const auto& [leeway, span] = numbers_[i].cell;
      float& value = values[leeway.first];
      const double wanted = value + (point[i] * numbers_[i].scale);
      const float valid = std::clamp(leeway.Round(wanted), span.low, span.high);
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
      slopes[i] = gradient[numbers_[i].cell.leeway.first] * numbers_[i].scale;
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
      const size_t place = numbers_[i].cell.leeway.first;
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
      const auto& [leeway, span] = number.cell;
      const float value = values[leeway.first];
      if (value >= span.low && value <= span.high && leeway.Round(value) == value)
        valid[leeway.first] = value;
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

std::unique_ptr<Region> MakeRowRegion(Origin origin, const std::vector<OpenCell>& cells) {
  return std::make_unique<RowRegion>(std::move(origin), cells);
}

}  // namespace dxp
