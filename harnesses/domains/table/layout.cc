#include "harnesses/domains/table/layout.h"

#include "corpus/error.h"
#include "corpus/text.h"

namespace dxp {
namespace {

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

}  // namespace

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

}  // namespace dxp
