#include "fuzzer/analysis/label_list.h"

#include <charconv>
#include <cstring>
#include <set>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "corpus/formats/cells.h"
#include "corpus/formats/gzip.h"
#include "corpus/formats/idx.h"
#include "corpus/formats/zip.h"
#include "harnesses/domains/table/header.h"

namespace dxp::analysis {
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

// A number a row, or a row of zeros with a one.
Cells WordsOf(const NpyArray& array, const std::string& file) {
  const int64_t rows = array.shape.empty() ? 1 : array.shape[0];
  if (array.values.empty()) return {};
  const size_t width = array.values.size() / rows;
  Cells words;
  for (int64_t i = 0; i < rows; ++i) {
    const auto row = std::span(array.values).subspan(i * width, width);
    const auto hot = std::ranges::find(row, 1);
    if (width == 1) {
      words.push_back(fmt::to_string(row[0]));
    } else if (hot != row.end() && std::ranges::count(row, 0) == width - 1) {
      words.push_back(std::to_string(hot - row.begin()));
    } else {
      throw InputError("{} holds {} values, but labels are one number or one one-hot row a seed.",
                       file, Describe(array.shape));
    }
  }
  return words;
}

NpyArray DecodeIdxLabels(std::string_view bytes, const std::string& file) {
  if (bytes[3] != 1 || bytes.size() < 8) return DecodeIdx(bytes, file, SIZE_MAX);
  // The reader of seeds takes no list, so it gets a table of one column.
  std::string table(bytes);
  table[3] = 2;
  return DecodeIdx(table.insert(8, "\0\0\0\1", 4), file, SIZE_MAX);
}

std::string FromUtf32(std::string_view bytes, const std::string& file) {
  std::u32string letters(bytes.size() / sizeof(char32_t), 0);
  std::memcpy(letters.data(), bytes.data(), bytes.size());
  try {
    return Path(letters.c_str()).string();
  } catch (const std::filesystem::filesystem_error&) {
    throw InputError("{} holds text that is not Unicode.", file);
  }
}

// NumPy keeps text in cells of one width, as bytes or as UTF-32, with zeros after it.
Cells DecodeNpyLabels(std::string_view bytes, const std::string& file) {
  constexpr size_t kHeaderStart = 10;
  const std::string_view header = bytes.substr(0, bytes.find('\n', kHeaderStart));
  const size_t type = std::min(header.find("'<U"), header.find("'|S"));
  if (type == std::string_view::npos) return WordsOf(DecodeNpy(bytes, file), file);
  const bool wide = header[type + 2] == 'U';
  uint16_t letters = 0;
  std::from_chars(header.data() + type + 3, header.data() + header.size(), letters);
  const size_t width = letters * (wide ? sizeof(char32_t) : 1);
  bytes.remove_prefix(std::min(header.size() + 1, bytes.size()));
  if (width == 0 || bytes.size() % width != 0) throw InputError("{} is a damaged NPY file.", file);
  Cells words;
  for (; !bytes.empty(); bytes.remove_prefix(width)) {
    const std::string_view cell = bytes.substr(0, width);
    words.push_back(wide ? FromUtf32(cell, file) : std::string(cell.substr(0, cell.find('\0'))));
  }
  return words;
}

std::string ChooseMember(const ZipReader& archive, const std::string& file,
                         const std::string& name) {
  Cells arrays;
  for (const std::string& member : archive.Names()) {
    if (member.ends_with(".npy")) arrays.push_back(Path(member).replace_extension());
  }
  if (arrays.empty()) throw InputError("{} is a workbook or an archive. Save it as CSV.", file);
  if (name.empty() && arrays.size() == 1) return arrays[0];
  Cells wanted = {name};
  if (name.empty()) (wanted = UsualLabelNames()).insert(wanted.begin(), "y");
  const auto found = std::ranges::find_first_of(wanted, arrays);
  if (found != wanted.end()) return *found;
  throw InputError("{0} holds the arrays {1}. Name the labels with -labels={0}:ARRAY.", file,
                   fmt::join(arrays, ", "));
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
  if (IsFolder(source)) return ReadClassFolders(source);
  const size_t colon = Exists(source) ? source.size() : source.rfind(':');
  const std::string file = source.substr(0, colon);
  const std::string part = colon < source.size() ? source.substr(colon + 1) : "";
  std::string bytes = ReadFile(file);
  if (IsGzip(bytes)) bytes = Gunzip(bytes, file, kMaxTableBytes);
  LabelList list = IsLabelArray(bytes) ? LabelList{file, ReadLabelArray(bytes, file, part)}
                                       : ReadLabelText(bytes, file, part);
  if (list.words.empty()) throw InputError("{} holds no labels.", file);
  return list;
}

bool IsLabelArray(std::string_view bytes) { return IsIdx(bytes) || IsNpy(bytes) || IsZip(bytes); }

Cells ReadLabelArray(std::string_view bytes, const std::string& file, const std::string& member) {
  if (IsZip(bytes)) {
    const ZipReader archive(bytes, file);
    const std::string chosen = ChooseMember(archive, file, member);
    return DecodeNpyLabels(archive.Read(chosen + ".npy"), file + ':' + chosen);
  }
  if (!member.empty()) throw InputError("{} holds one array, so leave out `:{}`.", file, member);
  return IsIdx(bytes) ? WordsOf(DecodeIdxLabels(bytes, file), file) : DecodeNpyLabels(bytes, file);
}

}  // namespace dxp::analysis
