#include "harnesses/domains/set/vocabulary.h"

#include "corpus/error.h"
#include "corpus/formats/gzip.h"
#include "corpus/text.h"

namespace dxp {
namespace {

// A feature's place must fit a float exactly.
constexpr size_t kMostFeatures = size_t{1} << 24;

std::string Unquote(std::string cell) {
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return cell;
  std::string name;
  for (size_t i = 1; i + 1 < cell.size(); ++i) {
    name += cell[i];
    if (cell[i] != '"') continue;
    if (cell[++i] != '"') return cell;
  }
  return std::string(Trim(name));
}

}  // namespace

std::vector<ListedName> ReadList(std::string_view bytes, const std::string& file) {
  std::string unpacked;
  if (IsGzip(bytes)) bytes = unpacked = Gunzip(bytes, file, kMaxFileBytes);
  const std::string text = DecodeText(bytes, file);
  if (text.find('\0') != std::string::npos)
    throw InputError("{} is no list of feature names: it is not text.", file);
  std::vector<ListedName> names;
  size_t number = 0;
  for (std::string& line : Split(text, '\n')) {
    ++number;
    std::string name = Unquote(std::move(line));
    if (!name.empty()) names.push_back({std::move(name), number});
  }
  if (names.empty()) throw InputError("{} is empty.", file);
  return names;
}

Vocabulary::Vocabulary(const Path& file) : file_(file) {
  std::vector<ListedName> listed = ReadList(ReadFile(file), file);
  if (listed.size() > kMostFeatures) {
    throw InputError("{} names more than the limit of {} features.", file.string(),
                     Grouped(kMostFeatures));
  }
  names_.reserve(listed.size());  // So that the views of the names stay valid.
  places_.reserve(listed.size());
  for (auto& [name, line] : listed) {
    const int place = size();
    const auto [first, is_new] = places_.emplace(names_.emplace_back(std::move(name)), place);
    if (is_new) continue;
    throw InputError("{}:{} repeats `{}` from line {}. Each feature has one place.", file.string(),
                     line, names_.back(), listed[first->second].line);
  }
}

std::optional<int> Vocabulary::Find(std::string_view name) const {
  const auto place = places_.find(name);
  return place == places_.end() ? std::nullopt : std::optional(place->second);
}

}  // namespace dxp
