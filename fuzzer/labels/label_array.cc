#include <charconv>
#include <cstring>

#include "corpus/base/error.h"
#include "corpus/formats/idx.h"
#include "corpus/formats/zip.h"
#include "corpus/base/text.h"
#include "fuzzer/labels/label_list.h"

namespace dxp {
namespace {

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

}  // namespace dxp
