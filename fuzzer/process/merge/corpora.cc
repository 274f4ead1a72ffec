#include "fuzzer/process/merge/corpora.h"

#include <tbb/info.h>
#include <tbb/task_arena.h>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/process/guard.h"
#include "fuzzer/process/merge/choice.h"
#include "fuzzer/process/merge/ranges.h"
#include "fuzzer/report/console.h"
#include "fuzzer/engine/coverage_state.h"
#include "fuzzer/state/provenance.h"

namespace dxp {
namespace {

// Only enough inputs to tell their space. The target comes last, as it changes between attempts.
Harness LoadModels(const Options& options, const std::vector<Path>& corpora, Watch& watch,
                   size_t& batch) {
  constexpr size_t kEnough = 64;
  SeedSources sources{{options.seed_inputs.begin(), options.seed_inputs.end()}, corpora, kEnough};
  sources.enough = kEnough;
  LoadedHarness loaded = LoadGuarded(options, sources, watch);
  batch = options.batch > 0 ? options.batch : UsualBatch(loaded.harness, loaded.device != "cpu");
  return std::move(loaded.harness);
}

// All that the features, and so the choice, depend on.
std::string KeyOf(const Options& options, const MergeRun& run, const std::vector<Profile>& profiles,
                  const std::vector<MergeSource>& sources) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {} {}", ToLine(Provenance(run.harness)), options.coverage,
                  options.nc_threshold, options.kmnc_k, options.tknc_k, run.batch,
                  options.max_seeds, options.constraints, options.bounds);
  for (const auto& model : run.harness.models) {
    for (const Layer& layer : model->info().layers) text += layer.name + ' ';
  }
  for (const Profile& profile : profiles) text += Hex(Hash(profile.low)) + Hex(Hash(profile.high));
  for (const MergeSource& source : sources) text += Fingerprint(source);
  return Hex(Hash(text));
}

void Merge(const Options& options, const MergeRun& run, const std::vector<Path>& corpora,
           const std::vector<MergeSource>& offered) {
  const Path& folder = options.paths[0];
  Store target(folder);
  if (!target.lease().suffix().empty())
    throw InputError("another process is working in {}. Merge when it has ended.", folder.string());
  const bool named = !options.merge_control_file.empty();
  const Path file = named ? Path(options.merge_control_file) : StateFolder(folder) / "merge";

  std::vector<MergeSource> sources = ListSources(folder, /*data_set=*/false);
  std::erase_if(sources, [&](const MergeSource& own) {
    return own.file.filename() == file.filename() && LiesIn(own.file, file);
  });
  std::vector<std::string> fingerprints;
  std::ranges::transform(sources, std::back_inserter(fingerprints), Fingerprint);
  size_t kept = sources.size();
  sources.insert(sources.end(), offered.begin(), offered.end());
  const std::vector<Profile> profiles = SettleRanges(options, run, corpora, sources);
  const FeatureMap map = MapOf(options, run.harness, profiles);

  MergeJournal journal(file, KeyOf(options, run, profiles, offered), fingerprints);
  // What an earlier attempt has copied is not among the files that the merge began with.
  const std::set<std::string> began(journal.kept().begin(), journal.kept().end());
  const auto copies = std::ranges::remove_if(
      sources.begin(), sources.begin() + kept,
      [&](const MergeSource& own) { return !began.contains(Hex(Hash(Fingerprint(own)))); });
  kept -= copies.size();
  sources.erase(copies.begin(), copies.end());
  Say("MERGE-OUTER: {} files, {} in the initial corpus, {} processed earlier", sources.size(), kept,
      journal.next().source);
  if (map.size() == 0) Say("INFO: there is no coverage to go by, so every distinct input is kept.");

  MeasureFeatures(run, sources, map, journal);
  const MergeChoice choice = ChooseInputs(journal, kept, map.size(), run.watch);
  CopyInputs(run, sources, choice.places, target);
  std::error_code ignored;
  if (!named) std::filesystem::remove(file, ignored);
  if (run.reader.unreadable() > 0)
    Say("WARNING: {} could not be read.", Count(run.reader.unreadable(), "file"));
  Say("MERGE-OUTER: {} new files with {} new features added; {} features in all",
      choice.places.size(), choice.new_features, choice.features);
}

}  // namespace

int MergeCorpora(const Options& options, const std::vector<Path>& corpora,
                 const std::vector<MergeSource>& sources) {
  Watch watch(options);
  size_t batch = 0;
  const Harness harness = LoadModels(options, corpora, watch, batch);
  SourceReader reader(options, harness);
  try {
    tbb::task_arena(options.threads > 0 ? options.threads : tbb::info::default_concurrency())
        .execute([&] { Merge(options, {harness, watch, reader, batch}, corpora, sources); });
  } catch (const MergeStopped&) {
    const bool full = watch.reason() == Stop::kMemory;
    Say("ERROR: the merge stopped before its end{}. The same command goes on from there.",
        full ? ", over -rss_limit_mb" : "");
    return full ? kExitMemory : kExitInterrupted;
  }
  return 0;
}

}  // namespace dxp
