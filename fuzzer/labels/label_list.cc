#include "fuzzer/labels/label_list.h"

#include <set>

#include "corpus/base/error.h"
#include "corpus/formats/cells.h"
#include "corpus/formats/gzip.h"
#include "corpus/base/text.h"
#include "harnesses/domains/table/header.h"

namespace dxp {
namespace {

LabelList ReadClassFolders(const Path& folder) {
  LabelList list{.file = folder, .columns = {{}}};
  for (const Path& file : ListFiles(folder)) {
    const Path name = file.lexically_relative(folder);
    if (!name.has_parent_path()) continue;
    list.columns[0].push_back(name);
    list.words.push_back(*name.begin());
    list.places.push_back(folder / *name.begin());
  }
  if (!list.words.empty()) return list;
  throw InputError("{} holds no folder of files for each class.", folder.string());
}

// "cat.jpg 281" on each line, as ImageNet's and Caffe's lists have it. Classes that are called
// "type 1" and "type 2" repeat their first word, and are left whole.
void SplitAtBlank(LabelList& list) {
  Cells names;
  Cells words;
  for (const std::string& line : list.words) {
    const size_t blank = line.rfind(' ');
    if (blank == std::string::npos || !ParseExact(line.substr(blank + 1))) return;
    names.emplace_back(Trim(line.substr(0, blank)));
    words.push_back(line.substr(blank + 1));
  }
  if (std::set(names.begin(), names.end()).size() < names.size()) return;
  list.columns = {std::move(names)};
  list.words = std::move(words);
}

// A header is known by its names, or else by being the only row without a number.
void DropUnknownHeader(LabelList& list) {
  const auto is_number = [](const std::string& word) { return ParseExact(word).has_value(); };
  if (list.words.size() < 2 || is_number(list.words[0]) || IsMissing(list.words[0]) ||
      !std::all_of(list.words.begin() + 1, list.words.end(), is_number)) {
    return;
  }
  for (Cells& column : list.columns) column.erase(column.begin());
  list.words.erase(list.words.begin());
  list.places.erase(list.places.begin());
}

struct Layout {
  CsvReader rows;
  Cells header;
  size_t width = 0;
  size_t place = 0;  // Of the labels.
};

Layout FindLayout(std::string_view text, const std::string& file, const std::string& column) {
  if (auto header = FindHeader(text, file, column.empty() ? UsualLabelNames() : Cells{column})) {
    const size_t place =
        *std::ranges::find_if(header->places, [](size_t at) { return at != kAbsent; });
    return {header->rows, header->cells, header->cells.size(), place};
  }
  if (!column.empty()) throw InputError("{} has no column `{}`.", file, column);
  auto [rows, width] = FindWidest(text, file);
  if (width > 2) {
    throw InputError("{0} has {1} columns, and none is called `label`. Use -labels={0}:COLUMN.",
                     file, width);
  }
  return {std::move(rows), {}, std::max<size_t>(width, 1), width == 2 ? 1U : 0U};
}

LabelList ReadLabelText(std::string_view bytes, const std::string& file,
                        const std::string& column) {
  const std::string text = TableText(bytes, file);
  auto [rows, header, width, place] = FindLayout(text, file, column);
  LabelList list{.file = file, .columns = std::vector<Cells>(width - 1)};
  for (Cells cells; rows.Next(cells);) {
    if (cells == header || cells[0].starts_with("# ")) continue;
    while (cells.size() > width && cells.back().empty()) cells.pop_back();
    if (cells.size() > width) {
      throw InputError(
          "{}: the row has {} cells instead of {}. Put quotes around a cell with `{}`.",
          rows.Where(), cells.size(), width, rows.delimiter());
    }
    cells.resize(width);
    for (size_t i = 0; i < width; ++i)
      (i == place ? list.words : list.columns[i < place ? i : i - 1]).emplace_back(Bare(cells[i]));
    list.places.push_back(rows.Where());
  }
  if (width == 1) SplitAtBlank(list);
  if (header.empty()) DropUnknownHeader(list);
  return list;
}

}  // namespace

const Cells& UsualLabelNames() {
  static const Cells kNames = {"true_label", "label",  "labels",   "class_index",  "class_id",
                               "class",      "target", "category", "ground_truth", "class_name"};
  return kNames;
}

std::string LabelList::PlaceOf(size_t row) const {
  return places.empty() ? fmt::format("{}#{}", file.string(), row) : places[row];
}

LabelList ReadLabelList(const std::string& source) {
  std::error_code unknown;
  if (std::filesystem::is_directory(source, unknown)) return ReadClassFolders(source);
  const size_t colon = std::filesystem::exists(source, unknown) ? source.size() : source.rfind(':');
  const std::string file = source.substr(0, colon);
  const std::string part = colon < source.size() ? source.substr(colon + 1) : "";
  std::string bytes = ReadFile(file);
  if (IsGzip(bytes)) bytes = Gunzip(bytes, file, kMaxTableBytes);
  LabelList list = IsLabelArray(bytes) ? LabelList{file, ReadLabelArray(bytes, file, part)}
                                       : ReadLabelText(bytes, file, part);
  if (list.words.empty()) throw InputError("{} holds no labels.", file);
  return list;
}

}  // namespace dxp
