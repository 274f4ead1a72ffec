#include "harnesses/file/toml.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "corpus/base/error.h"
#include "corpus/base/text.h"

namespace dxp::inline harness_file {
namespace {

constexpr int kDeepest = 32;

// The place just past the string that starts at `at`.
size_t EndOfString(std::string_view text, size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const bool many_lines = text.substr(at).starts_with(triple);
  for (at += many_lines ? 3 : 1; at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (!many_lines && (text[at] == quote || text[at] == '\n')) {
      return at + 1;
    } else if (many_lines && text.substr(at).starts_with(triple)) {
      return std::min({text.find_first_not_of(quote, at), at + 5, text.size()});
    }
  }
  return text.size();
}

// toml++ walks and frees its tree by recursion, and sets no limit to the parts of a dotted key.
void CheckDepth(std::string_view text, const std::string& file) {
  int brackets = 0;
  int dots = 0;
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '[' || letter == '{') ++brackets;
    if ((letter == ']' || letter == '}') && brackets > 0) --brackets;
    if (letter == '.') ++dots;
    if (letter == '=' || letter == ',' || letter == '\n') dots = 0;
    if (brackets > kDeepest || dots >= kDeepest) {
      throw InputError("{}:{}: a key or value is nested more than {} deep.", file,
                       1 + std::ranges::count(text.substr(0, at), '\n'), kDeepest);
    }
    at = letter == '"' || letter == '\'' ? EndOfString(text, at)
         : letter == '#'                 ? text.find('\n', at)
                                         : at + 1;
  }
}

// Text that was copied from a web page or a word processor has no-break spaces and curly quotes.
std::string WithPlainMarks(std::string_view text) {
  using Swap = std::pair<std::string_view, char>;
  constexpr Swap kSwaps[] = {{"\u00a0", ' '}, {"\u201c", '"'}, {"\u201d", '"'}};
  std::string plain;
  while (!text.empty()) {
    const auto* swap =
        std::ranges::find_if(kSwaps, [&](const Swap& one) { return text.starts_with(one.first); });
    const bool fancy = swap != std::end(kSwaps);
    plain += fancy ? swap->second : text[0];
    text.remove_prefix(fancy ? swap->first.size() : 1);
  }
  return plain;
}

}  // namespace

toml::table ParseToml(std::string_view text, const std::string& file) {
  const auto parse = [&](std::string_view attempt) {
    CheckDepth(attempt, file);
    return toml::parse(attempt);
  };
  try {
    try {
      return parse(text);
    } catch (const toml::parse_error&) {
      return parse(WithPlainMarks(text));
    }
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: not valid TOML. {}.{}", file, error.source().begin.line,
                     error.description(),
                     error.description().find("escape") == std::string_view::npos
                         ? ""
                         : " Write a Windows path in single quotes, or with /.");
  }
}

TableReader::TableReader(const toml::table& table, std::string file,
                         const std::vector<std::string>& keys)
    : table_(&table), file_(std::move(file)) {
  for (const auto& [name, value] : table) {
    const std::string key(name.str());
    if (keys.empty() || std::ranges::count(keys, key) > 0) continue;
    const std::string nearest = Nearest(key, keys);
    Fail(key, nearest.empty() ? fmt::format("is no key here. Use {}", fmt::join(keys, ", "))
                              : fmt::format("is no key here. The nearest is `{}`", nearest));
  }
}

void TableReader::Fail(const std::string& key, const std::string& problem) const {
  const toml::node* node = Find(key);
  throw InputError("{}:{}: `{}` {}.", file_, (node != nullptr ? node : table_)->source().begin.line,
                   key, problem);
}

std::vector<const toml::node*> TableReader::Items(const std::string& key) const {
  const toml::array* array = Find(key)->as_array();
  if (array == nullptr) return {Find(key)};
  std::vector<const toml::node*> items;
  for (const toml::node& item : *array) items.push_back(&item);
  return items;
}

std::optional<std::string> TableReader::Text(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  if (Find(key)->is_array()) Fail(key, "must be one value, not a list");
  return Texts(key)->front();
}

std::optional<double> TableReader::Number(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  if (Find(key)->is_array()) Fail(key, "must be one number, not a list");
  return Numbers(key)->front();
}

std::optional<size_t> TableReader::Choice(const std::string& key,
                                          const std::vector<std::string>& choices) const {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  const auto choice = std::ranges::find(choices, Lower(*text));
  if (choice == choices.end()) Fail(key, fmt::format("must be {}", fmt::join(choices, " or ")));
  return choice - choices.begin();
}

std::optional<std::vector<std::string>> TableReader::Texts(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  std::vector<std::string> texts;
  for (const toml::node* item : Items(key)) {
    if (!item->is_string() && !item->is_integer()) Fail(key, "must be text in quotes");
    texts.push_back(item->is_string() ? item->as_string()->get()
                                      : std::to_string(item->as_integer()->get()));
  }
  return texts;
}

std::optional<std::vector<double>> TableReader::Numbers(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  std::vector<double> numbers;
  for (const toml::node* item : Items(key)) {
    const std::optional<double> number =
        item->is_string() ? ParseNumber(item->as_string()->get()) : item->value<double>();
    if (!number || !std::isfinite(*number)) Fail(key, "must be a number, such as 0.5 or \"1/255\"");
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<Shape> TableReader::Size(const std::string& key) const {
  constexpr double kLongestSide = 8192;
  const std::optional<std::vector<double>> sides = Numbers(key);
  if (!sides) return std::nullopt;
  const auto valid = [](double side) {
    return side >= 1 && side <= kLongestSide && side == std::floor(side);
  };
  if (sides->empty() || sides->size() > 2 || !std::ranges::all_of(*sides, valid)) {
    Fail(key, fmt::format("must be [height, width], each from 1 to {}", kLongestSide));
  }
  return Shape{static_cast<int64_t>(sides->front()), static_cast<int64_t>(sides->back())};
}

std::optional<TableReader> TableReader::Table(const std::string& key,
                                              const std::vector<std::string>& keys) const {
  if (Find(key) == nullptr) return std::nullopt;
  if (!Find(key)->is_table()) Fail(key, "must be a table");
  return TableReader(*Find(key)->as_table(), file_, keys);
}

}  // namespace dxp::inline harness_file
