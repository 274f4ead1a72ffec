#include "fuzzer/state/stored_coverage.h"

#include <absl/strings/escaping.h>

#include <cstring>

#include "corpus/base/hash.h"

namespace dxp::state {
namespace {

Path PathOf(const Workdir& workdir, const ModelInfo& model) {
  std::string key = Hex(model.hash) + model.input;
  for (const Layer& layer : model.layers) key += fmt::format(" {}:{}", layer.name, layer.size);
  return workdir.Ranges(Hex(Hash(key)));
}

constexpr int kVersion = 1;

struct Row {
  uint64_t subject = 0;
  int32_t count = 0;
  int32_t signs = 0;
  float best = 0;
  uint32_t zero = 0;
};
static_assert(sizeof(Row) == 24 && std::endian::native == std::endian::little);

template <typename T>
std::string Pack(const std::vector<T>& items) {
  return absl::WebSafeBase64Escape(
      {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)});
}

template <typename T>
std::vector<T> Unpack(const Json& text, const Path& file) {
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(text.get_ref<const std::string&>(), &bytes) ||
      bytes.size() % sizeof(T) != 0)
    throw InputError("{} is damaged.", file.string());
  std::vector<T> items(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), bytes.size());
  return items;
}

}  // namespace

std::optional<Profile> LoadRanges(const Workdir& workdir, const ModelInfo& model,
                                  const Messages& messages) {
  const Path path = PathOf(workdir, model);
  if (workdir.corpus().empty() || !Exists(path)) return std::nullopt;
  try {
    const NpyArray array = DecodeNpy(ReadFile(path), path.string());
    if (array.shape != Shape{2, model.neurons})
      throw InputError("{} has the wrong shape.", path.string());
    Profile profile;
    profile.low.assign(array.values.begin(), array.values.begin() + model.neurons);
    profile.high.assign(array.values.begin() + model.neurons, array.values.end());
    return profile;
  } catch (const InputError& error) {
    messages.warning(std::string(error.what()) + " The ranges are measured again.");
    return std::nullopt;
  }
}

void SaveRanges(const Workdir& workdir, const ModelInfo& model, bool replace, Profile& profile) {
  Values values = profile.low;
  values.insert(values.end(), profile.high.begin(), profile.high.end());
  const std::string bytes = EncodeNpy({2, model.neurons}, values, "float32");
  CreateFolder(workdir.state());
  if (!replace && WriteNewFile(PathOf(workdir, model), bytes)) return;
  if (auto stored = replace ? std::nullopt : LoadRanges(workdir, model, {})) {
    profile = std::move(*stored);
  } else {
    WriteFile(PathOf(workdir, model), bytes);
  }
}

void WriteProgress(const Path& file, const StoredProgress& progress) {
  Json entries = Json::array();
  for (const auto& [name, features, source] : progress.entries)
    entries.push_back(Json::array({name, features, source}));
  Json effort = Json::object();
  for (const auto& [name, ledger] : progress.effort) {
    std::vector<Row> rows;
    for (const auto& [subject, tries] : ledger) {
      if (tries.count > 0) rows.push_back({subject, tries.count, tries.signs, tries.best});
    }
    std::ranges::sort(rows, {}, &Row::subject);
    effort[name] = Pack(rows);
  }
  WriteFile(file, ToLine({{"version", kVersion},
                          {"epoch", progress.epoch},
                          {"sources", progress.sources},
                          {"seeds", progress.seeds},
                          {"thinned", progress.thinned},
                          {"seen", Pack(progress.seen)},
                          {"seen_by_seeds", Pack(progress.seen_by_seeds)},
                          {"entries", std::move(entries)},
                          {"effort", std::move(effort)}}) +
                      '\n');
}

std::optional<StoredProgress> ReadProgress(const Path& file, size_t words,
                                           const Messages& messages) {
  StoredProgress progress;
  const bool read = ReadState(file, kVersion, messages, [&](const Json& fields) {
    progress = {fields.at("epoch"),
                fields.at("sources"),
                fields.at("seeds"),
                fields.at("thinned"),
                Unpack<uint64_t>(fields.at("seen"), file),
                Unpack<uint64_t>(fields.at("seen_by_seeds"), file)};
    bool sound = progress.seen.size() == words && progress.seen_by_seeds.size() == words;
    for (const Json& entry : fields.at("entries"))
      progress.entries.push_back(
          {entry.at(0), entry.at(1), entry.at(2).get<StoredProgress::Source>()});
    for (const auto& [name, packed] : fields.at("effort").items()) {
      Ledger& ledger = progress.effort[name];
      for (const Row& row : Unpack<Row>(packed, file)) {
        constexpr int kMost = 1 << 28;
        sound &= row.count >= 0 && row.signs >= 0 && !std::isnan(row.best);
        ledger[row.subject] = {std::min(row.count, kMost), std::min(row.signs, kMost), row.best};
      }
    }
    if (!sound) throw InputError("{} is damaged.", file.string());
  });
  return read ? std::optional(std::move(progress)) : std::nullopt;
}

}  // namespace dxp::state
