// Separated values as RFC 4180 has them, with any delimiter and with blanks around cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dxp::inline formats {

using Cells = std::vector<std::string>;

inline constexpr std::string_view kCsvDelimiters = ",;\t|";

// The most that a table may hold, before or after decompression.
inline constexpr size_t kMaxTableBytes = size_t{512} << 20;

// Unpacks a table's file if it is gzipped, and decodes it as DecodeText does.
std::string TableText(std::string_view bytes, const std::string& name);

// A place in a text, which must outlive it. A copy reads on by itself.
class CsvReader {
 public:
  CsvReader(std::string_view text, char delimiter, std::string name)
      : rest_(text), delimiter_(delimiter), name_(std::move(name)) {}

  // Reads the next row that is not empty. Throws an InputError if a quote is never closed.
  bool Next(Cells& cells);

  char delimiter() const { return delimiter_; }
  bool has_quotes() const { return rest_.find('"') != std::string_view::npos; }

  // "name:line" of the row that was read last.
  std::string Where() const;

 private:
  void ReadQuoted(std::string& cell);
  bool ReadCell(std::string& cell);

  std::string_view rest_;
  char delimiter_;
  std::string name_;
  size_t line_ = 0;
  size_t next_line_ = 1;
};

// One line with commas. Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string CsvLine(const Cells& cells);

// A cell without blanks around it, and without CsvLine's apostrophe.
std::string_view Bare(std::string_view cell);

}  // namespace dxp::inline formats
