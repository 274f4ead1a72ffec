#include "harnesses/domains/text/text_files.h"

#include <fmt/ranges.h>

#include "corpus/base/error.h"
#include "corpus/base/json.h"
#include "corpus/base/text.h"
#include "harnesses/domains/table/header.h"

namespace dxp::inline domains {
namespace {

constexpr std::array kTextNames = {"text",  "sentence", "prompt", "review",  "comment", "content",
                                   "query", "question", "tweet",  "message", "body",    "input"};

std::vector<Line> ReadColumn(const std::string& text, const std::string& file, size_t most) {
  std::optional<Header> header;
  for (const char* name : kTextNames) {
    if (!header) header = FindHeader(text, file, {name});
  }
  if (!header) {
    throw InputError("{} has no column called {}. Give the texts such a header.", file,
                     fmt::join(kTextNames, ", "));
  }
  std::vector<Line> lines;
  const size_t place = header->places[0];
  const size_t width = header->cells.size();
  for (Cells cells; lines.size() < most && header->rows.Next(cells);) {
    if (CountFilled(cells) == 0 || cells == header->cells) continue;
    // A file of one column needs no quotes around its commas.
    if (width == 1)
      cells = {fmt::to_string(fmt::join(cells, std::string{header->rows.delimiter(), ' '}))};
    if (cells.size() > width && CountFilled({cells.begin() + width, cells.end()}) > 0) {
      throw InputError(
          "{}: the row has {} cells instead of {}. Put quotes around a text with `{}`.",
          header->rows.Where(), cells.size(), width, header->rows.delimiter());
    }
    lines.push_back({place < cells.size() ? cells[place] : "", header->rows.Where()});
  }
  return lines;
}

// A string, or an object with a field of a usual name or with only one string.
std::string TextIn(const std::string& line, const std::string& where) {
  const Json value = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (value.is_string()) return value;
  if (!value.is_object()) throw InputError("{} is no JSON object or string.", where);
  std::map<std::string, std::string> strings;
  for (const auto& [key, field] : value.items()) {
    if (field.is_string()) strings[Lower(key)] = field;
  }
  for (const char* name : kTextNames) {
    if (strings.contains(name)) return strings[name];
  }
  if (strings.size() == 1) return strings.begin()->second;
  throw InputError("{} has no string called {}.", where, fmt::join(kTextNames, ", "));
}

}  // namespace

std::vector<Line> ReadTexts(const std::string& text, const Path& file, size_t most) {
  Path name = Lower(file.filename().string());
  if (name.extension() == ".gz") name = name.stem();
  std::vector<Line> lines;
  if (name.extension() == ".csv" || name.extension() == ".tsv") {
    lines = ReadColumn(text, file.string(), most);
  } else {
    const bool json = name.extension() == ".jsonl" || name.extension() == ".ndjson" ||
                      name.extension() == ".json";
    size_t number = 0;
    for (const std::string& line : Split(text, '\n')) {
      const std::string where = fmt::format("{}:{}", file.string(), ++number);
      if (!line.empty() && lines.size() < most)
        lines.push_back({json ? TextIn(line, where) : line, where});
    }
  }
  // An artifact holds its text on one line.
  for (Line& line : lines) {
    std::ranges::replace_if(
        line.text, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\0'; },
        ' ');
    line.text = std::string(Trim(line.text));
    if (line.text.empty()) throw InputError("{}: the text is empty.", line.where);
  }
  if (lines.empty()) throw InputError("{} holds only empty lines.", file.string());
  return lines;
}

}  // namespace dxp::inline domains
