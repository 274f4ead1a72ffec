#include "harnesses/domains/table/layout.h"

#include "corpus/error.h"
#include "corpus/text.h"

namespace dxp {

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

Header MatchByPosition(std::string_view text, const std::string& file, const Schema& schema) {
  auto [rows, width] = FindWidest(text, file);
  if (width != schema.names.size()) {
    throw InputError(
        "{} has no header with the names in {}, and its rows have {} where that lists {}. Add a "
        "header, or list every column in order, with the type `ignore` for a label.",
        file, schema.file, Count(width, "cell"), Count(schema.names.size(), "column"));
  }
  Header header{std::move(rows), schema.names};
  for (size_t i = 0; i < width && header.places.size() < schema.columns.size(); ++i) {
    if (schema.names[i] == schema.columns[header.places.size()].name) header.places.push_back(i);
  }
  return header;
}

}  // namespace dxp
