// Text as people type and save it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/base/files.h"

namespace dxp::inline base {

// Returns a text file as UTF-8 with \n line ends. UTF-16, a byte order mark, Windows-1252 and other
// line ends are converted.
std::string ReadText(const Path& path);

// The same for the bytes of the file `name`.
std::string DecodeText(std::string_view bytes, const std::string& name);

// Between UTF-8 and code points. What is not valid gives an empty text.
std::u32string CodePoints(std::string_view text);
std::string Utf8(const std::u32string& points);

std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);

// Whether a word of a name such as "attention_mask" or "predBoxes" begins with one of `starts`,
// which are in lower case. What comes before a slash names a module, and does not count.
bool NameSays(std::string_view name, std::initializer_list<std::string_view> starts);
// The parts between separators, trimmed. Empty text has none.
std::vector<std::string> Split(std::string_view text, char separator);

// A finite number, or a quotient such as "1/255".
std::optional<double> ParseNumber(std::string_view text);

// The choice that a mistyped word most likely means, or "" if none is near.
std::string Nearest(const std::string& word, const std::vector<std::string>& choices);

// "10,000"
std::string Grouped(size_t number);

// "1 seed", "1,200 seeds"
std::string Count(size_t number, const std::string& noun);

// Quotes a word for a POSIX shell, if it needs that.
std::string ShellWord(const std::string& word);

// "2.5%"
std::string Percent(size_t part, size_t whole);

}  // namespace dxp::inline base
