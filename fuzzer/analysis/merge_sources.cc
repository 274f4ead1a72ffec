
#include "fuzzer/analysis/merge_sources.h"

#include "harnesses/finding.h"

namespace dxp::analysis {

namespace fs = std::filesystem;

std::vector<MergeSource> ListSources(const Path& path, bool data_set) {
  if (!Exists(path)) throw InputError("{} does not exist.", path.string());
  if (!IsFolder(path)) return {{path, path.filename(), data_set}};
  std::vector<MergeSource> sources;
  for (const Path& file : ListFiles(path)) sources.push_back({file, file.lexically_relative(path)});
  return sources;
}

std::string Fingerprint(const MergeSource& source) {
  std::error_code unknown;
  return fmt::format("{} {} {}\n", source.name, fs::file_size(source.file, unknown),
                     fs::last_write_time(source.file, unknown).time_since_epoch().count());
}

SourceReader::SourceReader(const Harness& harness, InputSpec spec, size_t max_seeds, size_t memory,
                           Messages messages)
    : harness_(harness),
      spec_(std::move(spec)),
      max_seeds_(max_seeds),
      memory_(memory),
      messages_(std::move(messages)) {
  const Space& space = harness.space;
  if (space.kind == InputKind::kImage) spec_.size = {space.shape[0], space.shape[1]};
}

std::vector<SourceRow> SourceReader::Read(const MergeSource& source) {
  constexpr size_t kMostWarnings = 10;
  const Space& space = harness_.space;
  SeedSources one{.memory = memory_};
  (source.data_set ? one.data_sets : one.paths) = {source.file};
  if (max_seeds_ > 0) one.max_seeds = max_seeds_;
  LoadedSeeds read;
  try {
    read = space.codec ? LoadSeeds(one, space, {}) : LoadSeeds(one, harness_.consumers, spec_, {});
  } catch (const Mismatch&) {
    throw;
  } catch (const InputError& error) {
    if (source.data_set) throw;
    if (unreadable_.insert(source.file).second && unreadable_.size() <= kMostWarnings)
      messages_.warning(fmt::format("{} It is skipped.", error.what()));
    return {};
  }
  if (read.space.shape != space.shape) {
    throw InputError("{} is {}, but the other inputs are {}.", source.file.string(),
                     Describe(read.space.kind, read.space.shape),
                     Describe(space.kind, space.shape));
  }
  std::vector<SourceRow> rows;
  for (Sample& sample : read.samples) {
    if (!sample.origin) {
      if (!sample.root) sample.root = MakeRoot(std::move(sample.values), sample.name);
      rows.push_back({sample.root});
    } else if (sample.values == sample.origin->root->values) {
      rows.push_back({sample.origin->root});
    } else {
      rows.push_back({sample.origin->root,
                      std::make_shared<Input>(Input{std::move(sample.values), *sample.origin})});
    }
    for (RootRef& spilled : sample.spilled) rows.push_back({std::move(spilled)});
  }
  return rows;
}

}  // namespace dxp::analysis
