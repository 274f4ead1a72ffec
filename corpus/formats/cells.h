// What a cell of a table means.
#pragma once

#include <optional>

#include "corpus/formats/csv.h"

namespace dxp::inline formats {

// Holds every 64-bit integer, which a double does not.
using Exact = long double;

// std::floor on such a number is slow.
inline bool IsWhole(Exact number) {
  const auto plain = static_cast<double>(number);
  return plain == number ? plain == std::floor(plain) : number == std::floor(number);
}

// A finite number as a program writes it: "-12", "0.5", "1e9".
std::optional<Exact> ParseExact(std::string_view text);

// "TRUE", "false", "yes", and the words of some spreadsheets' languages. Not "1".
std::optional<bool> ParseTruth(std::string_view text);

// A truth value in the language and case of the word `like`.
std::string SpellTruth(bool truth, std::string_view like);

// Nothing, "?", "NA" and the like.
bool IsMissing(std::string_view text);

// How one file writes numbers. "1,234" alone could be either of two, so the cells that can be
// read in only one way decide for the file, if they agree.
class Notation {
 public:
  // Looks at the cells at `places` in the rows that are left. Those at `whole` have no fractions.
  Notation(CsvReader rows, const std::vector<size_t>& places,
           const std::vector<size_t>& whole = {});

  // A number as ParseExact takes it, with all its digits.
  std::optional<std::string> Plain(std::string_view cell) const;

  // Why Plain gave nothing, to follow the cell in a message.
  static std::string Complaint(std::string_view cell);

 private:
  char mark_ = 0;  // The decimal mark, if it is known.
  char usual_;     // Spreadsheets put semicolons between cells where it is a comma.
  bool mixed_ = false;
};

}  // namespace dxp::inline formats
