#include "corpus/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "corpus/base/error.h"

namespace dxp::inline base {
namespace {

std::optional<std::string> Recode(std::string bytes, const char* from, const char* to = "UTF-8") {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(4 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  return text.substr(0, text.size() - room);
}

// Two neighbouring letters that changed places are one edit.
size_t EditDistance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> last = row;
  for (size_t j = 0; j < from.size(); ++j) {
    const std::vector<size_t> before = std::exchange(last, row);
    row[0] = j + 1;
    for (size_t i = 1; i < row.size(); ++i) {
      row[i] =
          std::min({last[i - 1] + (from[j] == to[i - 1] ? 0 : 1), last[i] + 1, row[i - 1] + 1});
      if (i > 1 && j > 0 && from[j] == to[i - 2] && from[j - 1] == to[i - 1])
        row[i] = std::min(row[i], before[i - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string ReadText(const Path& path) {
  constexpr size_t kMaxTextBytes = size_t{64} << 20;
  return DecodeText(ReadFile(path, kMaxTextBytes), path.string());
}

std::string DecodeText(std::string_view bytes, const std::string& name) {
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const bool ascii = std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; });
  std::optional<std::string> text =
      ascii ? std::string(bytes) : Recode(std::string(bytes), wide ? "UTF-16" : "UTF-8");
  if (!text && !wide) text = Recode(std::string(bytes), "CP1252");
  if (!text || text->find('\0') != std::string::npos) {
    throw InputError("{} is not a text file. Save it as UTF-8.", name);
  }
  return absl::StrReplaceAll(absl::StripPrefix(*text, "\xef\xbb\xbf"),
                             {{"\r\n", "\n"}, {"\r", "\n"}});
}

std::u32string CodePoints(std::string_view text) {
  const std::string bytes = Recode(std::string(text), "UTF-8", "UTF-32LE").value_or("");
  std::u32string points(bytes.size() / sizeof(char32_t), 0);
  bytes.copy(reinterpret_cast<char*>(points.data()), bytes.size());
  return points;
}

std::string Utf8(const std::u32string& points) {
  return Recode({reinterpret_cast<const char*>(points.data()), points.size() * sizeof(char32_t)},
                "UTF-32LE")
      .value_or("");
}

std::string_view Trim(std::string_view text) { return absl::StripAsciiWhitespace(text); }

bool NameSays(std::string_view name, std::initializer_list<std::string_view> starts) {
  std::string words = " ";
  for (const unsigned char letter : name.substr(name.rfind('/') + 1)) {
    if (std::isupper(letter) != 0 && std::islower(static_cast<unsigned char>(words.back())) != 0)
      words += ' ';
    words += std::isalpha(letter) != 0 ? static_cast<char>(letter) : ' ';
  }
  words = Lower(words);
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return words.find(fmt::format(" {}", start)) != std::string::npos;
  });
}

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(text); }

std::vector<std::string> Split(std::string_view text, char separator) {
  if (text.empty()) return {};
  std::vector<std::string> parts = absl::StrSplit(text, separator);
  for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
  return parts;
}

std::optional<double> ParseNumber(std::string_view text) {
  const std::vector<std::string> parts = Split(text, '/');
  if (parts.empty() || parts.size() > 2) return std::nullopt;
  double terms[] = {0, 1};
  for (size_t i = 0; i < parts.size(); ++i) {
    const char* end = parts[i].data() + parts[i].size();
    const auto read = std::from_chars(&parts[i][parts[i].starts_with('+') ? 1 : 0], end, terms[i]);
    if (read.ec != std::errc() || read.ptr != end) return std::nullopt;
  }
  const double number = terms[0] / terms[1];
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string Nearest(const std::string& word, const std::vector<std::string>& choices) {
  const size_t most_edits = (word.size() + 1) / 3;
  // A choice that holds the whole word comes after those that are near it.
  const auto distance = [&, lower = Lower(word)](const std::string& choice) {
    const size_t edits = EditDistance(lower, Lower(choice));
    const bool part = lower.size() >= 4 && Lower(choice).find(lower) != std::string::npos;
    return edits <= most_edits || part ? edits : SIZE_MAX;
  };
  const auto best = std::ranges::min_element(choices, {}, distance);
  return best != choices.end() && distance(*best) != SIZE_MAX ? *best : "";
}

std::string Grouped(size_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", Grouped(number / 1000), number % 1000);
}

std::string Count(size_t number, const std::string& noun) {
  return fmt::format("{} {}{}", Grouped(number), noun, number == 1 ? "" : "s");
}

std::string ShellWord(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./=,:+@%").find(letter) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

std::string Percent(size_t part, size_t whole) {
  return fmt::format("{:.1f}%", whole == 0 ? 0 : 100.0 * part / whole);
}

}  // namespace dxp::inline base
