#include "fuzzer/cli/artifacts.h"

#include <set>

#include "corpus/base/text.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/supervise/crash_report.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/replay_command.h"
#include "fuzzer/state/findings_log.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp {
namespace {



// For a folder whose log is lost, or was written under a longer prefix.
std::vector<Path> LooseArtifacts(const Path& folder) {
  std::vector<Path> files;
  std::error_code unknown;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unknown)) {
    const Path& file = entry.path();
    const FileRole role = RoleOf(file);
if (role == FileRole::kArtifact || role == FileRole::kMinimized) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

void CopyVerdictOptions(const Options& from, Options& to) {
  const auto copy = [&](auto... fields) { ((to.*fields = from.*fields), ...); };
  copy(&Options::models, &Options::harness, &Options::features, &Options::oracle,
       &Options::tolerance, &Options::top_k, &Options::scale, &Options::mean, &Options::std,
       &Options::min_margin);
}

Artifact ArtifactOf(const Logged& logged) {
  Artifact artifact{logged.file};
  const auto label = logged.line.fields.find("true_label");
  if (label != logged.line.fields.end() && label->is_number_integer()) artifact.true_label = *label;
  if (IsFatalBucket(logged.line.bucket)) artifact.fatal = logged;
  return artifact;
}

}  // namespace

bool HoldsFindings(const Path& folder) {
  const Workdir workdir(folder / "");
  return IsFolder(folder) && (!workdir.Logs().empty() || !ReadCampaignRecords(workdir).empty() ||
                              !LooseArtifacts(folder).empty());
}

std::vector<Artifact> ListArtifacts(const std::vector<Path>& paths) {
  std::vector<Artifact> artifacts;
  std::set<Path> seen;
  const auto add = [&](Artifact artifact) {
    if (seen.insert(artifact.file.lexically_normal()).second)
      artifacts.push_back(std::move(artifact));
  };
  std::map<std::string, std::map<Path, Artifact>> listed;  // By prefix and file name.
  for (const Path& path : paths) {
    if (!Exists(path)) throw InputError("{} does not exist.", path.string());
    const Workdir workdir = Workdir::Of(path);
    if (IsFolder(path) && workdir.Logs().empty()) {
      for (const Path& file : LooseArtifacts(path)) add({file});
    } else if (IsFolder(path) || path.extension() == ".jsonl") {
      for (const Logged& logged : ReadLogs(workdir)) add(ArtifactOf(logged));
    } else {
      const auto [known, is_new] = listed.try_emplace(workdir.prefix());
      try {
        for (const Logged& logged : is_new ? ReadLogs(workdir) : std::vector<Logged>())
          known->second[logged.file.filename()] = ArtifactOf(logged);
      } catch (const InputError& error) {
        Console().warning(error.what());
      }
      const Artifact& logged = known->second[path.filename()];
      add({path, logged.true_label, logged.fatal, true});
    }
  }
  return artifacts;
}

LoadedHarness LoadFor(const Options& options, const std::vector<Artifact>& artifacts) {
  constexpr size_t kEnough = 3;
  const HarnessSpec spec = SpecOf(options);
  // One that is damaged is passed over here, and named when its turn comes.
  SeedSources sources{.enough = kEnough, .lenient = true};
  for (const Artifact& artifact : artifacts) {
    if (!artifact.fatal && Exists(artifact.file)) sources.paths.push_back(artifact.file);
  }
  if (sources.paths.empty()) sources.paths = {artifacts[0].file};
  return LoadHarness(spec, sources, {options.device, Console()});
}

std::optional<Options> WithRecordedModels(const Options& options, const std::string& prefix) {
  const std::optional<CampaignRecord> record = ReadCampaignRecord(Workdir(prefix));
  if (!record) return std::nullopt;
  // The user's own flags come last, and so stand.
  std::vector<std::string> flags = record->flags;
  std::ranges::copy(VerdictFlags(options), std::back_inserter(flags));
  const Options recorded = ParseArguments(flags);
  Options merged = options;
  CopyVerdictOptions(recorded, merged);
  const auto rebase = [&](std::string& path) {
    const Path there = LocatePath(path, record->directory);
    if (!path.empty() && !Exists(path) && Exists(there)) path = there;
  };
  rebase(merged.harness);
  rebase(merged.features);
  for (std::string& source : merged.models) {
    ModelSpec model;
    SetSource(source, model);
    const size_t length = model.path.size();
    rebase(model.path);
    source.replace(0, length, model.path);
  }
  try {
    const auto usable = [](const ModelSpec& one) {
      return !IsCommand(one.source) && Exists(one.path);
    };
    if (std::ranges::all_of(SpecOf(merged).models, usable)) return merged;
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace dxp
