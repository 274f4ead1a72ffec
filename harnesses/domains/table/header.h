// Finds a table's delimiter and header by the names that it is expected to hold.
#pragma once

#include <optional>

#include "corpus/formats/csv.h"

namespace dxp::inline domains {

inline constexpr size_t kAbsent = SIZE_MAX;

struct Header {
  CsvReader rows;  // Just past the header.
  Cells cells;
  std::vector<size_t> places;  // Of each name among the cells, or kAbsent.
};

// The row near the top that holds most of `names`; nothing if no row holds any. A name matches its
// own spelling, or else one with the same NameKey. Throws an InputError if it matches two cells.
std::optional<Header> FindHeader(std::string_view text, const std::string& file,
                                 const Cells& names);

// For a table without a header: a reader with the delimiter that gives most cells near the top, and
// their number in a row.
std::pair<CsvReader, size_t> FindWidest(std::string_view text, const std::string& file);

size_t CountFilled(const Cells& cells);

}  // namespace dxp::inline domains
