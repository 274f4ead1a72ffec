#include "harnesses/domains/table/feature_line.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "corpus/error.h"
#include "corpus/text.h"

namespace dxp {
namespace {

size_t PlaceOf(const Header& header, const std::string& key) {
  return header.places.at(std::ranges::find(FeatureKeys(), key) - FeatureKeys().begin());
}

}  // namespace

const Cells& FeatureKeys() {
  static const Cells kKeys = {"name",     "change", "mean", "std",  "type",  "categories",
                              "encoding", "min",    "max",  "step", "limit", "protected"};
  return kKeys;
}

std::vector<size_t> NumericPlaces(const Header& header) {
  std::vector<size_t> places;
  for (const char* key : {"mean", "std", "min", "max", "step", "limit"})
    places.push_back(PlaceOf(header, key));
  return places;
}

FeatureLine::FeatureLine(const Header& header, const Cells& cells, const Notation& notation)
    : header_(header), cells_(cells), notation_(notation) {
  for (size_t i = header.cells.size(); i < cells.size(); ++i) {
    if (cells[i].empty()) continue;
    throw InputError("{}: the line has {} cells, but the header has {}.", header.rows.Where(),
                     cells.size(), header.cells.size());
  }
  if (name().empty()) throw InputError("{}: the line has no name.", header.rows.Where());
}

void FeatureLine::Fail(const std::string& key, const std::string& problem) const {
  const std::string text = FirstLine(Text(key));
  throw InputError("{}: {} {}.", header_.rows.Where(),
                   text.empty() ? "`" + key + "`" : fmt::format("the {} `{}`", key, text), problem);
}

std::string FeatureLine::Text(const std::string& key) const {
  const size_t place = PlaceOf(header_, key);
  return place < cells_.size() ? std::string(Bare(cells_[place])) : "";
}

std::optional<Exact> FeatureLine::Number(const std::string& key) const {
  if (IsMissing(Text(key))) return std::nullopt;
  const std::optional<std::string> plain = notation_.Plain(Text(key));
  if (!plain) Fail(key, Notation::Complaint(Text(key)));
  return ParseExact(*plain);
}

bool FeatureLine::Switch(const std::string& key) const {
  if (const auto truth = ParseTruth(Text(key))) return *truth;
  if (IsMissing(Text(key))) return false;
  const std::optional<Exact> number = ParseExact(notation_.Plain(Text(key)).value_or(""));
  if (number != 0 && number != 1) Fail(key, "must be yes or no");
  return number == 1;
}

std::optional<size_t> FeatureLine::Choice(const std::string& key, const Cells& choices) const {
  const auto choice = std::ranges::find(choices, NameKey(Text(key)), NameKey);
  if (choice != choices.end()) return choice - choices.begin();
  if (Text(key).empty()) return std::nullopt;
  Fail(key, fmt::format("must be one of {}", fmt::join(choices, ", ")));
}

void FeatureLine::ReadCategories(Column& column) const {
  column.categories = Split(Text("categories"), '|');
  if (column.categories.size() < 2)
    Fail("categories", "must list two or more in the models' order, as in red|green|blue");
  if (std::set(column.categories.begin(), column.categories.end()).size() <
      column.categories.size())
    Fail("categories", "must differ from each other");
  column.one_hot = Choice("encoding", {"one-hot", "index"}) != 1;
  if (!column.one_hot) return;
  for (const char* key : {"mean", "std", "limit"}) {
    if (Number(key)) Fail(key, "does not suit a one-hot column");
  }
  if (column.change == Change::kIncrease || column.change == Change::kDecrease)
    Fail("change", "needs an order, which a one-hot column lacks");
}

void FeatureLine::ReadNumbers(Column& column) const {
  column.mean = Number("mean");
  column.std = Number("std");
  column.min = Number("min");
  column.max = Number("max");
  column.step = Number("step");
  column.limit = Number("limit");
  if (column.mean && !column.std) Fail("std", "must be given where `mean` is");
  for (const char* key : {"std", "limit"}) {
    if (Number(key).value_or(0) < 0) Fail(key, "must not be below 0");
  }
  if (column.step && *column.step <= 0) Fail("step", "must be above 0");
  if (column.step && column.type == ColumnType::kWhole && *column.step != std::floor(*column.step))
    Fail("step", "must be whole, like the column");
  if (column.min && column.max && *column.min > *column.max) Fail("min", "is above `max`");
  for (const char* key : {"min", "max", "step"}) {
    if (column.is_choice() && Number(key)) Fail(key, "suits only a whole or real column");
  }
}

std::optional<Column> FeatureLine::ToColumn() const {
  constexpr ColumnType kTypes[] = {ColumnType::kWhole, ColumnType::kReal, ColumnType::kBoolean,
                                   ColumnType::kCategorical};
  constexpr Change kChanges[] = {Change::kFixed, Change::kIncrease, Change::kDecrease,
                                 Change::kEither, Change::kEither};
  const auto type = Choice("type", {"whole", "real", "boolean", "categorical", "ignore"});
  if (type == std::size(kTypes)) return std::nullopt;
  Column column{.name = name(), .is_protected = Switch("protected")};
  if (type) column.type = kTypes[*type];
  if (const auto change = Choice("change", {"fixed", "increase", "decrease", "either", "free"})) {
    column.change = kChanges[*change];
  } else if (PlaceOf(header_, "change") != kAbsent) {
    Fail("change",
         fmt::format("is empty for `{}`. Use fixed, increase, decrease or either", name()));
  }
  if (!Text("categories").empty()) {
    if (type && column.type != ColumnType::kCategorical) Fail("type", "takes no categories");
    column.type = ColumnType::kCategorical;
  }
  if (column.type == ColumnType::kCategorical) ReadCategories(column);
  ReadNumbers(column);
  return column;
}

}  // namespace dxp
