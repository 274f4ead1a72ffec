// A bound on the total or on the number of columns is no box. So a lineage is given a list of
// columns, which take their shares of the total in turn, and then no step within it can exceed
// either.
#include "harnesses/domains/table/row_constraint.h"

#include <fmt/ranges.h>

#include <set>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "harnesses/domains/table/row_region.h"

namespace dxp::inline domains {
namespace {

// What the hint promises for the cell, or with `by_unit` for each unit of the total that it takes.
double Promise(const OpenCell& cell, const Values& root, std::span<const float> hint,
               bool by_unit) {
  const ColumnBounds& allowed = cell.allowed;
  const float* slopes = &hint[allowed.first];
  const float* own = &root[allowed.first];
  if (allowed.categories > 0) {
    return *std::max_element(slopes, slopes + allowed.categories) -
           std::inner_product(own, own + allowed.categories, slopes, 0.0);
  }
  const double gain = *slopes * ((*slopes > 0 ? cell.span.high : cell.span.low) - *own);
  return by_unit && allowed.deviation > 0 ? gain * allowed.deviation / cell.Extent(root) : gain;
}

class RowConstraint : public Constraint {
 public:
  RowConstraint(Rule rule, std::string description, std::map<int, ColumnBounds> open_columns,
                std::optional<double> total, double most_columns = INFINITY)
      : rule_(std::move(rule)),
        description_(std::move(description)),
        open_columns_(std::move(open_columns)),
        total_(total),
        most_columns_(most_columns) {}

  std::string name() const override { return rule_.constraint; }
  std::string Describe() const override { return description_; }
  bool takes_hint() const override { return total_ || most_columns_ < open_columns_.size(); }

  std::vector<int> Place(const Root& root, std::span<const float> hint, Rng& rng) const override {
    if (!takes_hint()) return {};
    std::multimap<double, int, std::greater<>> ranked;
    for (const auto& [column, allowed] : open_columns_) {
      double left = total_.value_or(INFINITY);
      const std::optional<OpenCell> cell = Take(allowed, root.values, left);
      if (!cell) continue;
      const double promise =
          hint.empty() ? 0 : Promise(*cell, root.values, hint, total_.has_value());
      // Chance lets a second try choose other columns.
      ranked.emplace(promise > 0 ? promise * rng.Uniform(0.5F, 1) : -rng.Uniform(), column);
    }
    std::vector<int> columns;
    double left = total_.value_or(INFINITY);
    for (const auto& [rank, column] : ranked) {
      if (columns.size() + 1 <= most_columns_ && Take(open_columns_.at(column), root.values, left))
        columns.push_back(column);
    }
    return columns;
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    Rule rule = rule_;
    std::vector<OpenCell> cells;
    double left = total_.value_or(INFINITY);
    const auto add = [&](const ColumnBounds& allowed) {
      if (const auto cell = Take(allowed, root->values, left)) cells.push_back(*cell);
    };
    if (takes_hint()) {
      if (parameters.size() > most_columns_) return nullptr;
      std::set<int> seen;
      for (const int column : parameters) {
        if (!open_columns_.contains(column) || !seen.insert(column).second) return nullptr;
        add(open_columns_.at(column));
      }
      rule.parameters = parameters;
    } else {
      for (const auto& [column, allowed] : open_columns_) add(allowed);
    }
    return MakeRowRegion({std::move(root), std::move(rule)}, cells);
  }

 private:
  // Opens a cell as far as what is `left` of the total allows, and deducts that.
  static std::optional<OpenCell> Take(const ColumnBounds& allowed, const Values& root,
                                      double& left) {
    constexpr double kNotWorthAColumn = 0.01;
    constexpr double kBlurOfAFloat = 0x1p-22;
    const bool flat = allowed.deviation == 0;
    if (left < (flat ? 1 : 0)) return std::nullopt;
    OpenCell cell{allowed};
    if (allowed.categories == 0) {
      const double reach = flat ? allowed.reach : std::min(allowed.reach, left * allowed.deviation);
      const std::optional<Span> span = allowed.Around(root[allowed.first], reach);
      if (!span) return std::nullopt;
      cell.span = *span;
    }
    const double extent = cell.Extent(root);
    const double size = std::abs(root[allowed.first]) + extent;
    const bool on_step = size * kBlurOfAFloat < allowed.step &&
                         allowed.Round(root[allowed.first]) == root[allowed.first];
    const double blur = on_step ? 0 : size * kBlurOfAFloat;
    const double cost = flat ? 1 : (extent + blur) / allowed.deviation;
    left = left - cost < kNotWorthAColumn * cost ? -1 : left - cost;
    return cell;
  }

  Rule rule_;
  std::string description_;
  std::map<int, ColumnBounds> open_columns_;  // By column.
  std::optional<double> total_;
  double most_columns_;
};

}  // namespace

std::unique_ptr<Constraint> MakeColumnsConstraint(const Schema& schema, const Facts& facts,
                                                  double max_change, std::optional<double> total,
                                                  double max_columns) {
  if (max_columns < 1) throw InputError("-max_columns={} allows no change.", max_columns);
  const bool limited = std::isfinite(max_columns);
  std::map<int, ColumnBounds> open_columns;
  Cells frozen;
  size_t whole = 0;
  for (int i = 0; i < std::ssize(schema.columns); ++i) {
    const Column& column = schema.columns[i];
    if (column.change == Change::kFixed) continue;
    ColumnBounds allowed = BoundsOf(column, facts[i], max_change);
    // One value shows no range, and `increase`, `min` or `limit` is the user's own word on it.
    const bool by_seeds = facts[i] && facts[i]->least < facts[i]->most &&
                          column.change != Change::kIncrease && !column.min && !column.limit;
    if (limited && by_seeds && std::isinf(allowed.most))
      allowed.most = facts[i]->most - column.offset;
    if (allowed.frozen()) {
      frozen.push_back(column.name);
      continue;
    }
    open_columns[i] = allowed;
    whole += !column.is_choice() && allowed.step > 0 && allowed.step == std::floor(allowed.step);
  }
  if (open_columns.empty() && frozen.empty()) {
    throw InputError("every column in {} is fixed, so nothing can change.{}", schema.file,
                     std::ranges::any_of(schema.columns, &Column::is_protected)
                         ? " -constraint=protected changes the protected ones."
                         : "");
  }

  Rule rule{"columns"};
  std::string text =
      fmt::format("{} of {} may change, {} in whole numbers, each ", Grouped(open_columns.size()),
                  Count(schema.columns.size(), "column"), Grouped(whole));
  text += std::isfinite(max_change) ? fmt::format("by at most {:g} deviations", max_change)
                                    : "within the seeds' range";
  if (std::isfinite(max_change)) rule.bounds["max_change"] = max_change;
  if (total) {
    rule.bounds["max_total_change"] = *total;
    text += fmt::format(" and together by at most {:g}", *total);
  }
  if (limited) rule.bounds["max_columns"] = max_columns = std::floor(max_columns);
  if (max_columns < open_columns.size())
    text += fmt::format(", at most {:g} at a time", max_columns);
  if (!frozen.empty()) {
    text += fmt::format(". That is less than one step for {}, frozen unless given a `limit`: {}",
                        Count(frozen.size(), "more column"), fmt::join(frozen, ", "));
  }
  return std::make_unique<RowConstraint>(std::move(rule), text, std::move(open_columns), total,
                                         max_columns);
}

std::unique_ptr<Constraint> MakeProtectedConstraint(const Schema& schema, const Facts& facts) {
  std::map<int, ColumnBounds> open_columns;
  Cells names;
  for (int i = 0; i < std::ssize(schema.columns); ++i) {
    if (!schema.columns[i].is_protected) continue;
    open_columns[i] = FullBounds(schema.columns[i], facts[i]);
    names.push_back(schema.columns[i].name);
  }
  if (open_columns.empty()) {
    throw InputError("no column in {} is protected. Add the key `protected`, with yes for some.",
                     schema.file);
  }
  return std::make_unique<RowConstraint>(
      Rule{"protected"},
      fmt::format("only {} may change, to any valid value", fmt::join(names, ", ")),
      std::move(open_columns), std::nullopt);
}

}  // namespace dxp::inline domains
