
#include "fuzzer/analysis/seed_names.h"

#include <charconv>
#include <cstring>
#include <numeric>
#include <set>

#include "corpus/formats/codec.h"
#include "corpus/formats/gzip.h"
#include "corpus/formats/idx.h"
#include "harnesses/domains/table/row_reader.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp::analysis {
namespace {

void AddRows(const std::string& name, size_t rows, Cells& names) {
  for (size_t row = 0; row < rows; ++row) names.push_back(fmt::format("{}#{}", name, row));
}

void AddRowsOf(const Path& file, const std::string& name, bool data_set, const Harness& harness,
               Cells& names) {
  std::string bytes = ReadFile(file);
  if (IsGzip(bytes)) bytes = Gunzip(bytes, file, kMaxFileBytes);
  if (harness.space.kind == InputKind::kTable) {
    const std::string text = TableText(bytes, file);
    RowReader reader(text, file, SchemaOf(harness.space));
    for (Row row; reader.Next(row);) {
    }
    return AddRows(name, reader.index() + 1, names);
  }
  if (harness.space.codec && !harness.space.has_features()) {
    for (const Record& record : harness.space.codec->Decode(bytes, file, name, SIZE_MAX))
      names.push_back(record.input.origin.root->name);
    return;
  }
  if (IsIdx(bytes)) {
    size_t rows = 0;
    for (const unsigned char digit : bytes.substr(4, 4)) rows = (rows << 8) | digit;
    return AddRows(name, rows, names);
  }
  const Decoded decoded = Decode(bytes, file);
  for (const Division& division : DivideArrays(decoded, data_set, harness.consumers).inputs) {
    const Block& block = *division.block;
    const std::string array = block.member.empty() ? name : name + ':' + block.member;
    if (division.count() == 1) {
      names.push_back(array);
    } else {
      AddRows(array, division.count(), names);
    }
  }
}

std::pair<std::string, std::string> SplitName(std::string name) {
  std::ranges::replace(name, '\\', '/');
  name = Path('/' + name).lexically_normal();
  const size_t start = name.rfind('/') + 1;
  return {name.substr(0, start), name.substr(start)};
}

}  // namespace

std::optional<RowName> AsRow(const std::string& name) {
  const size_t mark = name.rfind('#');
  if (mark == std::string::npos) return std::nullopt;
  RowName row{name.substr(0, mark)};
  const char* end = name.data() + name.size();
  const auto read = std::from_chars(name.data() + mark + 1, end, row.row);
  return read.ec == std::errc() && read.ptr == end ? std::optional(row) : std::nullopt;
}

std::vector<SeedList> ListSeeds(const config::SeedConfig& config, const Harness& harness,
                                const std::vector<Sample>& samples) {
  std::map<Path, const Sample*> read;
  for (const Sample& sample : samples) read.emplace(sample.file, &sample);
  std::vector<Path> sources(config.seed_inputs.begin(), config.seed_inputs.end());
  sources.insert(sources.end(), config.paths.begin(), config.paths.end());

  std::vector<SeedList> lists;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Path& source = sources[i];
    std::error_code unknown;
    if (!Exists(source)) continue;
    const bool folder = IsFolder(source);
    bool has_seeds = i < config.seed_inputs.size();
    SeedList list{source};
    for (const Path& file : folder ? ListFiles(source) : std::vector{source}) {
      const Sample* sample = read.contains(file) ? read.at(file) : nullptr;
      const auto holds_labels = [&](const std::string& labels) {
        return folder && std::filesystem::equivalent(labels, file, unknown);
      };
      if (sample != nullptr ? sample->origin.has_value()
                            : std::ranges::any_of(config.labels, holds_labels)) {
        continue;
      }
      has_seeds |= sample != nullptr;
      const std::string name = folder ? file.lexically_relative(source) : file.filename();
      if (sample != nullptr ? sample->name != name : !folder && has_seeds) {
        AddRowsOf(file, name, !folder && i < config.seed_inputs.size(), harness, list.names);
      } else {
        list.names.push_back(name);
      }
    }
    if (has_seeds) lists.push_back(std::move(list));
  }
  return lists;
}

std::vector<size_t> NaturalOrder(const Cells& names) {
  // The rows of a file are in order already, so only the file counts.
  std::vector<Path> files;
  std::set<size_t> lengths;
  for (const std::string& name : names) {
    const std::optional<RowName> row = AsRow(name);
    const std::string file =
        row ? row->file.substr(0, row->file.find(':', row->file.rfind('.'))) : name;
    lengths.insert(files.emplace_back(file).stem().native().size());
  }
  std::vector<size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  const auto by_value = [](const Path& left, const Path& right) {
    return strverscmp(left.c_str(), right.c_str()) < 0;
  };
  if (lengths.size() == 1) {
    for (Path& file : files) file.replace_filename("file");
  }
  std::ranges::stable_sort(order, [&](size_t left, size_t right) {
    return std::ranges::lexicographical_compare(files[left], files[right], by_value);
  });
  return order;
}

void NameIndex::Add(const std::string& name, size_t value) {
  auto [folders, last] = SplitName(name);
  entries_.emplace(std::move(last), std::pair(std::move(folders), value));
}

std::vector<size_t> NameIndex::Find(const std::string& seed) const {
  const auto [folders, last] = SplitName(seed);
  for (const std::string& key : {last, AsRow(last) ? last : Path(last).stem().string()}) {
    std::vector<size_t> same;
    std::vector<size_t> near;
    for (auto [entry, end] = entries_.equal_range(key); entry != end; ++entry) {
      const auto& [listed, value] = entry->second;
      if (listed == folders) same.push_back(value);
      if (listed.ends_with(folders) || folders.ends_with(listed)) near.push_back(value);
    }
    if (!near.empty()) return same.empty() ? near : same;
  }
  return {};
}

}  // namespace dxp::analysis
