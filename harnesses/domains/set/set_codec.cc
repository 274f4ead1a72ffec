#include "harnesses/domains/set/set_codec.h"

#include <charconv>
#include <mutex>
#include <set>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "corpus/base/json.h"
#include "corpus/base/text.h"
#include "corpus/formats/gzip.h"

namespace dxp::inline domains {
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

constexpr int kVersion = 1;
constexpr std::string_view kMark = "#dxp ";

using Names = std::set<std::string>;

std::string TextOf(const Names& names) { return fmt::format("{}\n", fmt::join(names, "\n")); }

class SetCodec : public Codec {
 public:
  SetCodec(std::shared_ptr<const Vocabulary> vocabulary, Messages messages)
      : vocabulary_(std::move(vocabulary)), messages_(std::move(messages)) {}

  std::vector<Record> Decode(std::string_view bytes, const Path& file, const std::string& name,
                             size_t /*most*/) const override {
    Names names;
    std::string origin;
    for (ListedName& listed : ReadList(bytes, file)) {
      if (listed.name.starts_with(kMark)) {
        origin = listed.name.substr(kMark.size());
      } else {
        names.insert(std::move(listed.name));
      }
    }
    Values values = ValuesOf(names);
    if (!origin.empty())
      return {{{std::move(values), ReadOrigin(origin, std::move(names), file)}, true}};
    const std::string list = vocabulary_->file();
    if (values.empty()) {
      throw InputError(
          "{} holds none of the feature names in {}, one a line. For a table, start that file with "
          "the header `name`.",
          file.string(), list);
    }
    if (values.size() < names.size()) {
      std::call_once(told_, [&] {
        const auto unknown =
            std::ranges::find_if(names, [&](const auto& one) { return !vocabulary_->Find(one); });
        messages_.warning(
            fmt::format("the models do not see names that {} lacks, such as `{}` in {}.", list,
                        *unknown, file.string()));
      });
    }
    // The hash is that of all its names, so it is the same under any vocabulary.
    return {{{std::move(values), {RootOf(names, name, Hash(TextOf(names)))}}}};
  }

  std::string Encode(const Input& input) const override {
    const Origin& origin = input.origin;
    const std::vector<std::string> added = Added(input);
    std::string text = origin.root->text;
    for (const std::string& name : added) text += name + '\n';
    Json record = {{"version", kVersion},
                   {"root", origin.root->name},
                   {"root_hash", Hex(origin.root->hash)},
                   {"constraint", origin.rule.constraint},
                   {"bounds", origin.rule.bounds},
                   {"added", added}};
    if (const uint64_t listed = Hash(origin.root->text); listed != origin.root->hash)
      record["names_hash"] = Hex(listed);
    return fmt::format("{}{}{}\n", text, kMark, ToLine(record));
  }

  std::string extension() const override { return ".txt"; }

  std::vector<std::string> Changes(const Input& input) const override {
    std::vector<std::string> changes = Added(input);
    for (std::string& change : changes) change += ": 0 → 1";
    return changes;
  }

 private:
  Values ValuesOf(const Names& names) const {
    Values values;
    for (const std::string& name : names) {
      if (const std::optional<int> feature = vocabulary_->Find(name)) values.push_back(*feature);
    }
    std::ranges::sort(values);
    return values;
  }

  // Names that the models do not see may be private, so the text that is stored lacks them.
  RootPtr RootOf(Names names, std::string name, uint64_t hash) const {
    std::erase_if(names, [&](const std::string& one) { return !vocabulary_->Find(one); });
    return std::make_shared<Root>(Root{ValuesOf(names), std::move(name), hash, TextOf(names)});
  }

  std::vector<std::string> Added(const Input& input) const {
    std::vector<std::string> names;
    for (const float feature : input.values) {
      if (!std::ranges::binary_search(input.origin.root->values, feature))
        names.push_back((*vocabulary_)[feature]);
    }
    return names;
  }

  Origin ReadOrigin(const std::string& text, Names names, const Path& file) const {
    try {
      const Json record = Json::parse(text);
      if (record.at("version") != kVersion) {
        throw InputError("{} has an origin record of version {}. Use a later dxp-fuzz.",
                         file.string(), ToLine(record["version"]));
      }
      Rule rule{record.at("constraint"), record.at("bounds")};
      for (const std::string name : record.at("added")) {
        const std::optional<int> feature = vocabulary_->Find(name);
        if (names.erase(name) > 0 && feature) rule.parameters.push_back(*feature);
      }
      const std::string hex = record.at("root_hash");
      uint64_t hash = 0;
      std::from_chars(hex.data(), hex.data() + hex.size(), hash, 16);
      if (Hex(hash) == hex && record.value("names_hash", hex) == Hex(Hash(TextOf(names))))
        return {RootOf(std::move(names), record.at("root"), hash), std::move(rule)};
      throw InputError(
          "{} was edited, and no longer fits its origin. Remove its #dxp line to use it as a seed.",
          file.string());
    } catch (const Json::exception&) {
      throw InputError("{} has a damaged origin record.", file.string());
    }
  }

  std::shared_ptr<const Vocabulary> vocabulary_;
  Messages messages_;
  mutable std::once_flag told_;
};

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

std::shared_ptr<const Codec> MakeSetCodec(std::shared_ptr<const Vocabulary> vocabulary,
                                          Messages messages) {
  return std::make_shared<SetCodec>(std::move(vocabulary), std::move(messages));
}

}  // namespace dxp::inline domains
