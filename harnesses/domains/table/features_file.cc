#include "harnesses/domains/table/features_file.h"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>
#include <set>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "harnesses/domains/table/header.h"
#include "harnesses/domains/table/schema.h"

namespace dxp::inline domains {
namespace {

// One line of a features file. Every error gives the file, the line, the key and the cell.

class FeatureLine {
 public:
  // `cells` is the row that the header's reader gave last. All three must outlive this.
  FeatureLine(const Header& header, const Cells& cells, const Notation& notation);

  std::string name() const { return Text("name"); }

  // Nothing for a column that the models do not see.
  std::optional<Column> ToColumn() const;

  [[noreturn]] void Fail(const std::string& key, const std::string& problem) const;

 private:
  std::string Text(const std::string& key) const;
  std::optional<Exact> Number(const std::string& key) const;
  bool Switch(const std::string& key) const;

  // The index of the value among `choices`, if there is one.
  std::optional<size_t> Choice(const std::string& key, const Cells& choices) const;

  void ReadCategories(Column& column) const;
  void ReadNumbers(Column& column) const;

  const Header& header_;
  const Cells& cells_;
  const Notation& notation_;
};

// `name` comes first.
const Cells& FeatureKeys() {
  static const Cells kKeys = {"name",     "change", "mean", "std",  "type",  "categories",
                              "encoding", "min",    "max",  "step", "limit", "protected"};
  return kKeys;
}

size_t PlaceOf(const Header& header, const std::string& key) {
  return header.places.at(std::ranges::find(FeatureKeys(), key) - FeatureKeys().begin());
}

// The places of the keys that take a number, in a header that was found by FeatureKeys.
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

std::string TextOf(const Path& file) { return TableText(ReadFile(file), file.string()); }

bool HasNames(const std::optional<Header>& header) {
  return header && header->places[0] != kAbsent;
}

// Some lines of the first few files that hold text.
std::vector<std::string> TopLines(const std::vector<Path>& seeds) {
  constexpr size_t kEnough = 1000;
  std::vector<std::string> lines;
  for (const Path& path : seeds) {
    const bool folder = IsFolder(path);
    for (const Path& file : folder ? ListFiles(path) : std::vector{path}) {
      try {
        const std::string text = TextOf(file);
        for (const auto line : std::views::split(text, '\n')) {
          lines.emplace_back(Trim({line.begin(), line.end()}));
          if (lines.size() == kEnough) return lines;
        }
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the seed loader says why.
      }
    }
  }
  return lines;
}

void WarnOfUnknownKeys(const Header& header, const Messages& messages) {
  for (size_t i = 0; i < header.cells.size(); ++i) {
    if (header.cells[i].empty() || std::ranges::count(header.places, i) > 0) continue;
    messages.warning(fmt::format("{}: `{}` is ignored. The keys are {}.", header.rows.Where(),
                                 header.cells[i], fmt::join(FeatureKeys(), ", ")));
  }
}

// Only a column that lies far from 0 gains by an offset; in any other it would blur small numbers.
Exact OffsetOf(const Column& column) {
  constexpr double kFar = 16;
  if (column.is_choice() || !column.mean || !column.std) return 0;
  if (std::abs(*column.mean) < kFar * std::max(1.0, *column.std)) return 0;
  const Exact step = column.step.value_or(1);
  return std::round(*column.mean / step) * step;
}

// A forgotten mean would have one column reach the models unscaled.
void CheckMeans(const Schema& schema) {
  const auto lacks = [](const Column& column) { return column.std && !column.mean; };
  const auto odd = std::ranges::find_if(schema.columns, lacks);
  if (odd == schema.columns.end() || !schema.standardises()) return;
  throw InputError("{}: `{}` has a std but no mean, unlike other columns. Give both or neither.",
                   schema.file, odd->name);
}

}  // namespace

bool DescribesColumns(const Path& file, const std::vector<Path>& seeds) {
  const std::string text = TextOf(file);
  const std::optional<Header> header = FindHeader(text, file.string(), FeatureKeys());
  if (!header) return false;
  const size_t keys = FeatureKeys().size() - std::ranges::count(header->places, kAbsent);
  if (keys > 1 || (HasNames(header) && CountFilled(header->cells) > 1)) return true;
  if (!HasNames(header)) return false;

  // One column with `name` in it. In a set's list, that word may be a feature like any other.
  std::set<std::string> names;
  CsvReader rows = header->rows;
  for (Cells cells; rows.Next(cells);) names.insert(cells[0]);
  const std::vector<std::string> lines = TopLines(seeds);
  if (lines.empty()) return NameKey(Bare(Split(Trim(text), '\n')[0])) == "name";
  const auto is_name = [&](const std::string& line) { return names.contains(line); };
  if (std::ranges::count(lines, "name") > 0 && !names.contains("name")) return false;
  return names.size() == 1 || std::ranges::none_of(lines, is_name);
}

Schema ReadFeaturesFile(const Path& file, const Messages& messages) {
  Schema schema{file.string()};
  const std::string text = TextOf(file);
  std::optional<Header> header = FindHeader(text, schema.file, FeatureKeys());
  if (!HasNames(header)) {
    throw InputError(
        "{} has no `name` column. A table's features file starts with a header such as "
        "name,change,mean,std, and has a line for each column.",
        schema.file);
  }
  WarnOfUnknownKeys(*header, messages);
  const Notation notation(header->rows, NumericPlaces(*header));
  std::set<std::string> seen;
  for (Cells cells; header->rows.Next(cells);) {
    if (cells == header->cells || (CountFilled(cells) == 1 && cells[0].starts_with('#'))) continue;
    const FeatureLine line(*header, cells, notation);
    if (!seen.insert(line.name()).second) line.Fail("name", "is listed twice");
    schema.names.push_back(line.name());
    std::optional<Column> column = line.ToColumn();
    if (!column) continue;
    column->first = schema.columns.empty() ? 0 : schema.width();
    column->offset = OffsetOf(*column);
    schema.columns.push_back(std::move(*column));
  }
  if (schema.columns.empty()) throw InputError("{} lists no columns for the models.", schema.file);
  CheckMeans(schema);
  return schema;
}

}  // namespace dxp::inline domains
