#include "harnesses/domains/table/row_reader.h"

#include <cmath>

#include "corpus/text.h"
#include "harnesses/domains/table/layout.h"

namespace dxp {
namespace {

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

}  // namespace dxp
