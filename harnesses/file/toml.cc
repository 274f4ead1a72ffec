#include "harnesses/file/toml.h"

#include <algorithm>

#include "corpus/error.h"

namespace dxp {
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

}  // namespace dxp
