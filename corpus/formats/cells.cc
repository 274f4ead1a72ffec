#include "corpus/formats/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "corpus/base/text.h"

namespace dxp::inline formats {
namespace {

using Words = std::array<std::string_view, 2>;
constexpr std::array kTruths = {Words{"false", "true"},
                                Words{"no", "yes"},
                                Words{"f", "t"},
                                Words{"n", "y"},
                                Words{"falsch", "wahr"},
                                Words{"faux", "vrai"},
                                Words{"falso", "verdadero"},
                                Words{"onwaar", "waar"}};

const Words* FindTruth(const std::string& lower) {
  const auto* words = std::ranges::find_if(
      kTruths, [&](const Words& pair) { return pair[0] == lower || pair[1] == lower; });
  return words == kTruths.end() ? nullptr : words;
}

template <typename T>
std::optional<Exact> ParseAs(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

size_t CountDigits(std::string_view text) {
  return std::ranges::find_if(text, [](char letter) { return letter < '0' || letter > '9'; }) -
         text.begin();
}

// The length of the thousands separator that `text` starts with, if three digits follow it.
size_t GroupMark(std::string_view text, char mark) {
  for (const std::string_view gap :
       {mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"}) {
    if (text.starts_with(gap) && CountDigits(text.substr(gap.size())) == 3) return gap.size();
  }
  return 0;
}

std::optional<std::string> ReadWith(std::string_view cell, char mark) {
  if (!cell.empty() && CountDigits(cell) == cell.size() && cell.size() < 20)
    return std::string(cell);
  std::string plain;
  for (const std::string_view sign : {"-", "\u2212", "+"}) {
    if (!cell.starts_with(sign)) continue;
    cell.remove_prefix(sign.size());
    plain = sign == "+" ? "" : "-";
    break;
  }
  const size_t leading = CountDigits(cell);
  const bool may_group = leading >= 1 && leading <= 3 && cell[0] != '0';
  plain += cell.substr(0, leading);
  cell.remove_prefix(leading);
  while (const size_t gap = may_group ? GroupMark(cell, mark) : 0) {
    plain += cell.substr(gap, 3);
    cell.remove_prefix(gap + 3);
  }
  if (mark == ',' && cell.find('.') != std::string_view::npos) return std::nullopt;
  std::ranges::replace_copy(cell, std::back_inserter(plain), mark, '.');
  return ParseExact(plain) ? std::optional(plain) : std::nullopt;
}

char Other(char mark) { return mark == '.' ? ',' : '.'; }

bool IsWhole(const std::string& plain) { return dxp::IsWhole(*ParseExact(plain)); }

}  // namespace

std::optional<Exact> ParseExact(std::string_view text) {
  const std::string_view whole = text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  if (const auto number = ParseAs<int64_t>(whole)) return number;
  if (const auto number = ParseAs<uint64_t>(whole)) return number;
  return ParseAs<double>(text);
}

std::optional<bool> ParseTruth(std::string_view text) {
  const std::string lower = Lower(text);
  const Words* words = FindTruth(lower);
  return words == nullptr ? std::nullopt : std::optional(lower == (*words)[1]);
}

std::string SpellTruth(bool truth, std::string_view like) {
  std::string word(FindTruth(Lower(like))->at(truth ? 1 : 0));
  for (size_t i = 0; i < word.size(); ++i) {
    if (std::isupper(i == 0 ? like.front() : like.back()) != 0) word[i] = std::toupper(word[i]);
  }
  return word;
}

bool IsMissing(std::string_view text) {
  constexpr std::string_view kMarks[] = {"",     "?",   "-",    ".",    "na",  "n/a",
                                         "#n/a", "nan", "null", "none", "\\n", "<na>"};
  return std::ranges::count(kMarks, Lower(text)) > 0;
}

Notation::Notation(CsvReader rows, const std::vector<size_t>& places,
                   const std::vector<size_t>& whole)
    : usual_(rows.delimiter() == ';' ? ',' : '.') {
  if (rows.delimiter() == ',' && !rows.has_quotes()) return;  // No cell holds a comma.
  bool grouped = false;
  for (Cells cells; !mixed_ && rows.Next(cells);) {
    for (const size_t place : places) {
      // Once a mark is known, only the other one can bring news.
      const char* news = mark_ == 0 ? ".," : mark_ == '.' ? "," : ".";
      if (place >= cells.size() || cells[place].find_first_of(news) == std::string::npos) continue;
      const std::optional<std::string> usual = ReadWith(Bare(cells[place]), usual_);
      const std::optional<std::string> other = ReadWith(Bare(cells[place]), Other(usual_));
      if (usual && other) {
        grouped = grouped || (std::ranges::count(whole, place) > 0 && !IsWhole(*other));
      } else if (usual || other) {
        const char mark = usual ? usual_ : Other(usual_);
        mixed_ = mixed_ || mark_ == Other(mark);
        mark_ = mark;
      }
    }
  }
  if (mark_ == 0 && grouped) mark_ = usual_;
}

std::optional<std::string> Notation::Plain(std::string_view cell) const {
  if (mark_ != 0 && !mixed_) return ReadWith(cell, mark_);
  std::optional<std::string> point = ReadWith(cell, '.');
  if (cell.find_first_of(!mixed_ && usual_ == '.' ? "," : ".,") == std::string_view::npos)
    return point;
  std::optional<std::string> comma = ReadWith(cell, ',');
  if (point && comma) return std::nullopt;
  return point ? std::move(point) : std::move(comma);
}

std::string Notation::Complaint(std::string_view cell) {
  const std::optional<std::string> point = ReadWith(cell, '.');
  const std::optional<std::string> comma = ReadWith(cell, ',');
  if (!point || !comma) return "is not a number";
  return fmt::format(
      "may be {} or {}. Save the file with commas between cells, decimal points and no thousands "
      "separators",
      *point, *comma);
}

}  // namespace dxp::inline formats
