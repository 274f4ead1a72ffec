#include "corpus/formats/csv.h"

#include <algorithm>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "corpus/formats/cells.h"
#include "corpus/formats/gzip.h"

namespace dxp::inline formats {
namespace {

bool StartsFormula(std::string_view text) {
  return !text.empty() && std::string_view("=+-@").find(text[0]) != std::string_view::npos;
}

std::string_view TrimWide(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  text = Trim(text);
  while (text.starts_with(kNoBreakSpace)) text = Trim(text.substr(kNoBreakSpace.size()));
  while (text.ends_with(kNoBreakSpace))
    text = Trim(text.substr(0, text.size() - kNoBreakSpace.size()));
  return text;
}

}  // namespace

std::string TableText(std::string_view bytes, const std::string& name) {
  std::string unpacked;
  if (IsGzip(bytes)) bytes = unpacked = Gunzip(bytes, name, kMaxTableBytes);
  if (bytes.size() > kMaxTableBytes) {
    throw InputError("{} is above the limit of {} MiB for a table. Use a part of it.", name,
                     kMaxTableBytes >> 20);
  }
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0")) {
    throw InputError("{} is a workbook or an archive. Save the table as CSV.", name);
  }
  if (bytes.starts_with("PAR1")) throw InputError("{} is a Parquet file. Save it as CSV.", name);
  std::string text = DecodeText(bytes, name);
  if (text.ends_with('\x1a')) text.pop_back();  // The end mark that `copy` leaves on Windows.
  if (Trim(text).empty()) throw InputError("{} is empty.", name);
  return text;
}

std::string CsvReader::Where() const { return fmt::format("{}:{}", name_, line_); }

void CsvReader::ReadQuoted(std::string& cell) {
  while (rest_.starts_with('"')) {
    const size_t end = rest_.find('"', 1);
    if (end == std::string_view::npos) throw InputError("{}: a quote is never closed.", Where());
    cell += rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    if (rest_.starts_with('"')) cell += '"';
  }
  next_line_ += std::ranges::count(cell, '\n');
}

// Returns whether another cell follows in the row.
bool CsvReader::ReadCell(std::string& cell) {
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  if (rest_.starts_with('"')) ReadQuoted(cell);
  size_t end = 0;
  while (end < rest_.size() && rest_[end] != delimiter_ && rest_[end] != '\n') ++end;
  cell += Trim(rest_.substr(0, end));
  const bool more = end < rest_.size() && rest_[end] == delimiter_;
  rest_.remove_prefix(std::min(end + 1, rest_.size()));
  return more;
}

bool CsvReader::Next(Cells& cells) {
  constexpr size_t kMostCells = size_t{1} << 20;
  while (!rest_.empty()) {
    line_ = next_line_++;
    cells.clear();
    while (ReadCell(cells.emplace_back())) {
      if (cells.size() < kMostCells) continue;
      throw InputError("{}: a row may have at most {} cells.", Where(), Grouped(kMostCells));
    }
    if (std::ranges::any_of(cells, [](const auto& cell) { return !TrimWide(cell).empty(); }))
      return true;
  }
  return false;
}

std::string CsvLine(const Cells& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    const bool quoted = cell.find_first_of(",;\t\"\n") != std::string::npos || Trim(cell) != cell;
    if (&cell != cells.data()) line += ',';
    if (quoted) line += '"';
    if (StartsFormula(Trim(cell)) && !ParseExact(cell)) line += '\'';
    for (const char letter : cell) line.append(letter == '"' ? 2 : 1, letter);
    if (quoted) line += '"';
  }
  return line + '\n';
}

std::string_view Bare(std::string_view cell) {
  cell = TrimWide(cell);
  return cell.starts_with('\'') && StartsFormula(cell.substr(1)) ? cell.substr(1) : cell;
}

}  // namespace dxp::inline formats
