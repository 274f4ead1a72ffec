#include "harnesses/domains/table/row_reader.h"

#include <cmath>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "harnesses/domains/table/header.h"
#include "harnesses/domains/table/schema.h"

namespace dxp::inline domains {
namespace {

// Where a schema's columns are in one file.

// pandas calls unnamed columns 0, 1, 2 and so on.
bool CountsFromZero(std::span<const std::string> cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return !cells.empty();
}

// Whether a short row 0,1 could be data: the rows after it hold only whole numbers, and reach as
// low and as high in each column.
bool FitsAmong(CsvReader rows, size_t width) {
  constexpr size_t kLongestByChance = 3;
  std::vector<bool> low(width);
  std::vector<bool> high(width);
  Cells cells;
  if (!rows.Next(cells)) return true;
  if (width > kLongestByChance) return false;
  do {
    for (size_t i = 0; i < std::min(width, cells.size()); ++i) {
      const std::optional<Exact> number = ParseExact(cells[i]);
      if (!number || cells[i].find('.') != std::string::npos) return false;
      low[i] = low[i] || *number <= i;
      high[i] = high[i] || *number >= i;
    }
  } while (rows.Next(cells));
  return std::ranges::count(low, false) + std::ranges::count(high, false) == 0;
}

// By name, with a place for every column; nothing if the file has no header. Throws an InputError
// if it has one that lacks a column.
std::optional<Header> MatchByName(std::string_view text, const std::string& file,
                                  const Schema& schema) {
  Cells names;
  for (const Column& column : schema.columns) names.push_back(column.name);
  std::optional<Header> header = FindHeader(text, file, names);
  if (!header) return std::nullopt;
  const size_t absent = std::ranges::count(header->places, kAbsent);
  if (absent == 0) return header;
  // A category may be spelled like a column, but a header holds no numbers.
  const auto is_number = [](const std::string& cell) { return ParseExact(cell).has_value(); };
  if (2 * absent >= names.size() && std::ranges::any_of(header->cells, is_number))
    return std::nullopt;

  const std::string& name =
      names[std::ranges::find(header->places, kAbsent) - header->places.begin()];
  Cells unused;
  for (size_t i = 0; i < header->cells.size(); ++i) {
    if (std::ranges::count(header->places, i) == 0) unused.push_back(header->cells[i]);
  }
  const std::string nearest = Nearest(name, unused);
  throw InputError("{}: the header lacks `{}`{}, which {} lists.{}", header->rows.Where(),
                   FirstLine(name), absent > 1 ? fmt::format(" and {} more", absent - 1) : "",
                   schema.file,
                   nearest.empty() ? "" : fmt::format(" The nearest is `{}`.", nearest));
}

// By position. Throws an InputError unless the file has a cell for each line of the features file.
// A header that numbers the columns from 0 is passed over. If it may as well be data it is kept,
// and `doubt` gets a sentence for the user.
Header MatchByPosition(std::string_view text, const std::string& file, const Schema& schema,
                       std::string& doubt) {
  auto [rows, width] = FindWidest(text, file);
  CsvReader below = rows;
  Cells top;
  below.Next(top);
  // Its index has no name in the header.
  const size_t index = top.size() > 1 && top[0].empty() && width == schema.names.size() + 1 ? 1 : 0;
  const bool counted = top.size() == width && CountsFromZero(std::span(top).subspan(index));
  if (counted && (index > 0 || !FitsAmong(below, width))) {
    rows = below;
    width -= index;
  } else if (counted && CsvReader(below).Next(top)) {
    doubt = fmt::format(
        "{}: the row is taken as data, but may be a header. If it is, write the names of {} there.",
        below.Where(), schema.file);
  }
  if (width != schema.names.size()) {
    throw InputError(
        "{} has no header with the names in {}, and its rows have {} where that lists {}. Add a "
        "header, or list every column in order, with the type `ignore` for a label.",
        file, schema.file, Count(width, "cell"), Count(schema.names.size(), "column"));
  }
  Header header{std::move(rows), schema.names};
  if (index > 0 && counted) header.cells.insert(header.cells.begin(), "");
  for (size_t i = 0; i < width && header.places.size() < schema.columns.size(); ++i) {
    if (schema.names[i] == schema.columns[header.places.size()].name)
      header.places.push_back(i + (counted ? index : 0));
  }
  return header;
}

Header Locate(std::string_view text, const std::string& file, const Schema& schema, bool& named,
              std::string& doubt) {
  std::optional<Header> header = MatchByName(text, file, schema);
  named = header.has_value();
  return named ? std::move(*header) : MatchByPosition(text, file, schema, doubt);
}

Notation NotationOf(const Header& header, const Schema& schema) {
  std::vector<size_t> places;
  std::vector<size_t> whole;
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    if (schema.columns[i].type != ColumnType::kCategorical) places.push_back(header.places[i]);
    if (schema.columns[i].type == ColumnType::kWhole) whole.push_back(header.places[i]);
  }
  return {header.rows, places, whole};
}

// What is wrong with a number in this column, if anything.
const char* Objection(const Column& column, Exact number) {
  if (!std::isfinite(column.ToValue(number))) return "is too large for a 32-bit float";
  if (column.type == ColumnType::kBoolean && number != 0 && number != 1)
    return "is neither true nor false";
  if (column.type == ColumnType::kWhole && !IsWhole(number)) return "is not a whole number";
  return nullptr;
}

}  // namespace

RowReader::RowReader(std::string_view text, const std::string& file, const Schema& schema)
    : schema_(schema),
      header_(Locate(text, file, schema, named_, doubt_)),
      notation_(NotationOf(header_, schema)) {
  std::vector<bool> used(header_.cells.size());
  for (const size_t place : header_.places) used[place] = true;
  for (size_t i = 0; i < used.size(); ++i) {
    if (!header_.cells[i].empty()) least_cells_ = i + 1;
    if (used[i]) continue;
    if (NameKey(header_.cells[i]) == NameKey(kOriginColumn)) {
      origin_place_ = i;
    } else {
      extra_places_.push_back(i);
    }
  }
  std::erase_if(extra_places_, [&](size_t place) { return place >= least_cells_; });
}

// Returns false if the value is missing.
bool RowReader::ReadCell(const Column& column, std::string_view cell, Row& row) const {
  const bool categorical = column.type == ColumnType::kCategorical;
  std::optional<std::string> plain = categorical ? std::nullopt : notation_.Plain(cell);
  if (!plain && (categorical || ParseTruth(cell))) plain = cell;
  const std::optional<Exact> number = plain ? column.Read(*plain) : std::nullopt;
  if (number && Objection(column, *number) == nullptr) {
    row.cells.push_back(categorical ? column.categories[static_cast<size_t>(*number)] : *plain);
    row.numbers.push_back(*number);
    return true;
  }
  if (IsMissing(cell)) return false;
  const std::string problem = number        ? Objection(column, *number)
                              : categorical ? "is not among its categories in " + schema_.file
                                            : Notation::Complaint(cell);
  throw InputError("{}: `{}` in the column `{}` {}.{}", Where(), FirstLine(cell), column.name,
                   problem,
                   named_ || data_rows_ > 1
                       ? ""
                       : fmt::format(" If this is a header, use the names in {}.", schema_.file));
}

bool RowReader::Skip(const std::string& reason) {
  if (skipped_++ == 0) first_skipped_ = fmt::format("{} {}", Where(), reason);
  return false;
}

bool RowReader::ReadRow(Row& row) {
  if (named_ && cells_ == header_.cells) return false;  // Files that were joined.
  const bool is_note = schema_.columns.size() > 1 && CountFilled(cells_) == 1 &&
                       !cells_[0].empty() && !notation_.Plain(cells_[0]);
  if (is_note) return Skip("is a note");
  ++data_rows_;
  for (size_t i = header_.cells.size(); i < cells_.size(); ++i) {
    if (cells_[i].empty()) continue;
    throw InputError("{}: the row has {} cells instead of {}. Put quotes around a cell with `{}`.",
                     Where(), cells_.size(), header_.cells.size(), header_.rows.delimiter());
  }
  // A cell may be lost anywhere, and the rest would then stand in the wrong columns.
  if (cells_.size() < least_cells_)
    return Skip(fmt::format("has {} of {} cells", cells_.size(), least_cells_));
  row.cells.clear();
  row.numbers.clear();
  row.extras.clear();
  for (size_t i = 0; i < schema_.columns.size(); ++i) {
    const Column& column = schema_.columns[i];
    if (!ReadCell(column, Bare(cells_[header_.places[i]]), row))
      return Skip(fmt::format("has no value for `{}`", column.name));
  }
  for (const size_t place : extra_places_)
    row.extras.push_back({header_.cells[place], cells_[place]});
  return true;
}

bool RowReader::Next(Row& row) {
  while (header_.rows.Next(cells_)) {
    if (ReadRow(row)) return true;
  }
  return false;
}

bool RowReader::IsAlone() const {
  Cells next;
  return data_rows_ == 1 && !CsvReader(header_.rows).Next(next);
}

std::string_view RowReader::origin() const {
  return origin_place_ == kAbsent ? "" : Bare(cells_[origin_place_]);
}

std::string RowReader::Skipped() const {
  if (skipped_ == 0) return "";
  return fmt::format(
      "{}, so it is left out{}.", first_skipped_,
      skipped_ == 1 ? "" : fmt::format(", like {}", Count(skipped_ - 1, "more incomplete row")));
}

}  // namespace dxp::inline domains
