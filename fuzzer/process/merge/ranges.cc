#include "fuzzer/process/merge/ranges.h"

#include "corpus/store.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/stored_ranges.h"

namespace dxp {
namespace {

std::optional<Profile> StoredProfile(const std::vector<Path>& corpora, const ModelInfo& model) {
  std::optional<Profile> first;
  Path holder;
  for (const Path& corpus : corpora) {
    std::optional<Profile> one = LoadProfile(StateFolder(corpus), model, Console());
    if (!one) continue;
    if (!first) {
      first = std::move(one);
      holder = corpus;
    } else if (one->low != first->low || one->high != first->high) {
      Say("INFO: {} has other neuron ranges for {} than {}, by which all features are measured.",
          corpus.string(), model.name, holder.string());
    }
  }
  return first;
}

}  // namespace

std::vector<Profile> SettleRanges(const Options& options, const MergeRun& run,
                                  const std::vector<Path>& corpora,
                                  const std::vector<MergeSource>& sources) {
  const Path& target = options.paths[0];
  std::vector<Path> holders = corpora;
  holders.insert(holders.begin(), target);
  std::vector<MergeSource> given;
  for (const std::string& path : options.profile)
    std::ranges::move(ListSources(path, /*data_set=*/true), std::back_inserter(given));
  // -max_seeds is about the seeds alone.
  Options uncut = options;
  uncut.max_seeds = 0;
  SourceReader reader(uncut, run.harness);

  std::vector<Profile> measured;
  std::vector<Profile> profiles;
  for (const auto& model : run.harness.models) {
    const ModelInfo& info = model->info();
    if (info.neurons == 0 || options.coverage.empty()) {
      profiles.emplace_back(info.neurons);
      continue;
    }
    std::optional<Profile> profile = given.empty() ? StoredProfile(holders, info) : std::nullopt;
    if (!profile && measured.empty()) {
      measured = given.empty() ? MeasureRanges(run, sources)
                               : MeasureRanges({run.harness, run.watch, reader, run.batch}, given);
    }
    profiles.push_back(profile ? *profile : measured[profiles.size()]);
    SaveProfile(StateFolder(target), info, /*replace=*/!given.empty(), profiles.back());
  }
  return profiles;
}

}  // namespace dxp
