
#include "fuzzer/cli/artifacts.h"

#include <set>

#include "corpus/base/text.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/state/replay_command.h"

namespace dxp::inline cli {
namespace {

// For a folder whose log is lost, or was written under a longer prefix.
std::vector<Path> LooseArtifacts(const Path& folder) {
  std::vector<Path> files;
  std::error_code unknown;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unknown)) {
    const Path& file = entry.path();
    const state::FileRole role = state::RoleOf(file);
    if (role == state::FileRole::kArtifact || role == state::FileRole::kMinimized)
      files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

void CopyVerdictOptions(const Options& from, Options& to) {
  const auto copy = [&](auto... fields) { ((to.*fields = from.*fields), ...); };
  copy(&Options::models, &Options::harness, &Options::preprocess, &Options::features,
       &Options::oracle, &Options::tolerance, &Options::top_k, &Options::scale, &Options::mean,
       &Options::std, &Options::min_margin, &Options::tokenizer, &Options::sample_rate,
       &Options::confidence);
}

analysis::Artifact ArtifactOf(const state::Logged& logged) {
  analysis::Artifact artifact{logged.file};
  const auto label = logged.line.fields.find("true_label");
  if (label != logged.line.fields.end() && label->is_number_integer()) artifact.true_label = *label;
  if (IsFatalBucket(logged.line.bucket)) artifact.fatal = logged;
  return artifact;
}

}  // namespace

bool HoldsFindings(const Path& folder) {
  const state::Workdir workdir(folder / "");
  return IsFolder(folder) &&
         (!workdir.Logs().empty() || !state::ReadCampaignRecords(workdir).empty() ||
          !LooseArtifacts(folder).empty());
}

std::vector<analysis::Artifact> ListArtifacts(const std::vector<Path>& paths) {
  std::vector<analysis::Artifact> artifacts;
  std::set<Path> seen;
  const auto add = [&](analysis::Artifact artifact) {
    if (seen.insert(artifact.file.lexically_normal()).second)
      artifacts.push_back(std::move(artifact));
  };
  std::map<std::string, std::map<Path, analysis::Artifact>> listed;  // By prefix and file name.
  for (const Path& path : paths) {
    if (!Exists(path)) throw InputError("{} does not exist.", path.string());
    const state::Workdir workdir = state::Workdir::Of(path);
    if (IsFolder(path) && workdir.Logs().empty()) {
      for (const Path& file : LooseArtifacts(path)) add({file});
    } else if (IsFolder(path) || path.extension() == ".jsonl") {
      for (const state::Logged& logged : state::ReadLogs(workdir)) add(ArtifactOf(logged));
    } else {
      const auto [known, is_new] = listed.try_emplace(workdir.prefix());
      try {
        for (const state::Logged& logged :
             is_new ? state::ReadLogs(workdir) : std::vector<state::Logged>())
          known->second[logged.file.filename()] = ArtifactOf(logged);
      } catch (const InputError& error) {
        output::Console().warning(error.what());
      }
      const analysis::Artifact& logged = known->second[path.filename()];
      add({path, logged.true_label, logged.fatal, true});
    }
  }
  return artifacts;
}

LoadedHarness LoadFor(const Options& options, const std::vector<analysis::Artifact>& artifacts) {
  constexpr size_t kEnough = 3;
  const HarnessSpec spec = config::SpecOf(options);
  // One that is damaged is passed over here, and named when its turn comes.
  SeedSources sources{.enough = kEnough, .lenient = true};
  for (const analysis::Artifact& artifact : artifacts) {
    if (!artifact.fatal && Exists(artifact.file)) sources.paths.push_back(artifact.file);
  }
  if (sources.paths.empty()) sources.paths = {artifacts[0].file};
  return LoadHarness(spec, sources, {options.device, output::Console()});
}

std::optional<Options> WithRecordedModels(const Options& options, const std::string& prefix) {
  const std::optional<state::CampaignRecord> record =
      state::ReadCampaignRecord(state::Workdir(prefix));
  if (!record) return std::nullopt;
  // The user's own flags come last, and so stand.
  std::vector<std::string> flags = record->flags;
  std::ranges::copy(state::VerdictFlags(options), std::back_inserter(flags));
  const Options recorded = ParseArguments(flags);
  Options merged = options;
  CopyVerdictOptions(recorded, merged);
  const auto rebase = [&](std::string& path) {
    const Path there = state::LocatePath(path, record->directory);
    if (!path.empty() && !Exists(path) && Exists(there)) path = there;
  };
  rebase(merged.harness);
  rebase(merged.preprocess);
  rebase(merged.features);
  rebase(merged.tokenizer);
  for (std::string& source : merged.models) {
    ModelSpec model;
    SetSource(source, model);
    const size_t length = model.path.size();
    rebase(model.path);
    source.replace(0, length, model.path);
  }
  try {
    const auto usable = [](const ModelSpec& one) {
      const bool may_unpickle = one.options.contains("runtime") &&
                                Lower(one.options.at("runtime")).find("torch") != std::string::npos;
      return !IsCommand(one.source) && !may_unpickle && Exists(one.path);
    };
    if (std::ranges::all_of(config::SpecOf(merged).models, usable)) return merged;
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace dxp::inline cli
