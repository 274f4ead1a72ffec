#include "harnesses/domains/table/header.h"

#include <algorithm>
#include <unordered_map>

#include "corpus/base/error.h"
#include "harnesses/domains/table/schema.h"

namespace dxp::inline domains {
namespace {

constexpr size_t kTopRows = 30;
constexpr size_t kTwice = kAbsent - 1;

// Shows `visit` the top rows under each delimiter, until it returns true.
template <typename Visit>
void VisitTop(std::string_view text, const std::string& file, const Visit& visit) {
  for (const char delimiter : kCsvDelimiters) {
    CsvReader rows(text, delimiter, file);
    Cells cells;
    try {
      for (size_t row = 0; row < kTopRows && rows.Next(cells); ++row) {
        if (visit(rows, cells)) return;
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it may be the wrong delimiter.
    }
  }
}

std::vector<size_t> Match(const Cells& cells, const Cells& names) {
  std::vector<size_t> places(names.size(), kAbsent);
  std::vector<bool> taken(cells.size());
  for (const bool loose : {false, true}) {
    const auto key = [&](std::string_view name) {
      return loose ? NameKey(name) : std::string(Bare(name));
    };
    std::unordered_map<std::string, size_t> unplaced;
    for (size_t i = 0; i < names.size(); ++i) {
      if (places[i] == kAbsent && !key(names[i]).empty()) unplaced.emplace(key(names[i]), i);
    }
    for (size_t i = 0; i < cells.size() && !unplaced.empty(); ++i) {
      // NumPy writes its header as a comment.
      const size_t start = loose && i == 0 && cells[0].starts_with('#') ? 1 : 0;
      const auto name = unplaced.find(key(std::string_view(cells[i]).substr(start)));
      if (taken[i] || name == unplaced.end()) continue;
      taken[i] = true;
      places[name->second] = places[name->second] == kAbsent ? i : kTwice;
    }
  }
  return places;
}

}  // namespace

size_t CountFilled(const Cells& cells) {
  return std::ranges::count_if(cells, [](const auto& cell) { return !Bare(cell).empty(); });
}

std::optional<Header> FindHeader(std::string_view text, const std::string& file,
                                 const Cells& names) {
  std::optional<Header> best;
  size_t fewest = names.size();
  VisitTop(text, file, [&](const CsvReader& rows, const Cells& cells) {
    std::vector<size_t> places = Match(cells, names);
    const size_t absent = std::ranges::count(places, kAbsent);
    if (absent < fewest) best = Header{rows, cells, std::move(places)};
    fewest = std::min(fewest, absent);
    return fewest == 0;
  });
  for (size_t i = 0; best && i < names.size(); ++i) {
    if (best->places[i] != kTwice) continue;
    throw InputError("{}: two columns are called `{}`. Rename one.", best->rows.Where(), names[i]);
  }
  return best;
}

std::pair<CsvReader, size_t> FindWidest(std::string_view text, const std::string& file) {
  // Decimal commas may outnumber the semicolons, but then some cells hold a semicolon.
  const auto is_split = [](const std::string& cell) {
    return cell.find_first_of(";\t") == std::string::npos;
  };
  char delimiter = ',';
  std::pair<size_t, size_t> best;
  VisitTop(text, file, [&](const CsvReader& rows, const Cells& cells) {
    size_t width = cells.size();
    while (width > 0 && cells[width - 1].empty()) --width;
    const std::pair<size_t, size_t> merit(width > 1 && std::ranges::all_of(cells, is_split), width);
    if (merit > best) delimiter = rows.delimiter();
    best = std::max(best, merit);
    return false;
  });
  return {CsvReader(text, delimiter, file), best.second};
}

}  // namespace dxp::inline domains
