#include "fuzzer/gate/recheck.h"

#include <fcntl.h>

#include <future>
#include <set>

#include "corpus/text.h"
#include "fuzzer/commands/setup.h"
#include "fuzzer/process/children.h"
#include "fuzzer/report/campaign_record.h"
#include "fuzzer/report/console.h"
#include "fuzzer/triage/artifact_folder.h"
#include "fuzzer/triage/provenance.h"
#include "fuzzer/watch.h"

namespace dxp {
namespace {

namespace fs = std::filesystem;

std::vector<Path> ArtifactsUnder(const std::string& prefix) {
  const Path start = prefix + "crash-";
  std::vector<Path> files;
  std::error_code unknown;
  for (const auto& entry :
       fs::directory_iterator(start.has_parent_path() ? start.parent_path() : ".", unknown)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start.filename().string()) && !name.ends_with(".tmp"))
      files.push_back(start.parent_path() / name);
  }
  std::ranges::sort(files);
  return files;
}

// A few artifacts from all over the folder stand in for the seeds. Runtimes confirm on the CPU.
LoadedHarness LoadFor(Options options, const std::vector<Rechecked>& all) {
  const size_t count = std::min<size_t>(8, all.size());
  options.paths.clear();
  options.seed_inputs.clear();
  options.max_seeds = 0;
  for (size_t i = 0; i < count; ++i) options.paths.push_back(all[i * all.size() / count].file);
  return LoadHarness(SpecOf(options), SourcesOf(options), {"cpu", {.warning = Console().warning}});
}

// Other models are what a gate is for. Another rule would make findings look fixed that are not.
void WarnOfChanges(const Json& then, const Harness& harness, const std::string& prefix) {
  const Json now = Provenance(harness);
  for (const char* key : {"oracle", "min_margin"}) {
    if (!then.contains(key) || then[key] == now[key]) continue;
    Say("WARNING: the findings in {} were made with the {} {}, and are judged with {}.", prefix,
        key, ToLine(then[key]), ToLine(now[key]));
  }
  if (then.contains("models") && then["models"].size() != now["models"].size()) {
    Say("WARNING: the findings in {} are for {}. With another number of models, no bucket is the "
        "same.",
        prefix, ModelNames(then));
  }
}

void Judge(const Harness& harness, Rechecked& one) {
  Finding finding{harness.Read(one.file)};
  const Root& root = *finding.input.origin.root;
  const Reference seed = harness.oracle->Refer(harness.Confirm(root.values).scores);
  finding.seed_label = seed.label;
  finding.confirmed = harness.Confirm(finding.input.values, &seed);
  one.seed = root.name;
  one.margin = finding.confirmed.verdict.margin;
  one.answers = Describe(finding.confirmed, harness);
  if (finding.confirmed.verdict.is_finding()) one.bucket = finding.Bucket();
}

// Tries an artifact that has ended a process before in a process of its own.
bool IsStillFatal(Options options, Rechecked one) {
  constexpr int kFatal = 3;
  options.error_exitcode = options.timeout_exitcode = kFatal;
  const auto trial = [&] {
    Watch watch(options);
    const Watch::Call call(watch);
    Judge(LoadFor(options, {one}).harness, one);
    return 0;
  };
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  Forked child(trial, nowhere);
  close(nowhere);
  while (!child.Poll()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return child.Poll()->code > kExitBadInput;
}

// Its threads end with it, unlike TBB's, so that a search after it may still fork.
void JudgeAll(const Options& options, const Harness& harness, Watch& watch,
              std::vector<Rechecked>& all) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < all.size() && watch.reason() != Stop::kSignal; i = next++) {
      const Watch::Call call(watch);
      Judge(harness, all[i]);
    }
  };
  std::vector<std::future<void>> workers(options.threads > 0 ? options.threads : Cores());
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
}

}  // namespace

std::string FindPrefix(const std::string& flag, const std::string& place) {
  std::error_code unknown;
  const bool exists = fs::exists(place, unknown);
  const bool is_folder = fs::is_directory(place, unknown);
  if (exists && !is_folder && !place.ends_with(".jsonl"))
    throw InputError("-{}={} is a file. Name a campaign's artifact folder.", flag, place);
  std::string prefix = exists ? PrefixOf(place) : place;
  if (!LogsOf(prefix).empty() || !ArtifactsUnder(prefix).empty() || ReadCampaignRecord(prefix))
    return prefix;
  if (!exists) throw InputError("-{}={} does not exist.", flag, place);
  const std::vector<Path> files = ListFiles(place);
  if (files.empty()) return prefix;
  const auto log = std::ranges::find(files, ".jsonl", &Path::extension);
  throw InputError("-{}={} holds no findings.jsonl and no artifacts. {}", flag, place,
                   log == files.end() ? "Name a campaign's artifact folder, or an empty one."
                                      : fmt::format("Did you mean {}?", log->string()));
}

std::optional<std::vector<Rechecked>> Recheck(const Options& options, const std::string& prefix) {
  // The limits are the search's. A replay that ended early would let a failure pass.
  Options unlimited = options;
  unlimited.max_total_time = unlimited.stop_on_plateau = 0;
  unlimited.stop_file.clear();

  std::vector<Rechecked> fatal;
  std::vector<Rechecked> all;
  std::set<Path> named;
  Json last;
  for (Logged& logged : ReadLogs(prefix)) {
    std::error_code unknown;
    if (!fs::exists(logged.file, unknown)) {
      throw InputError("{} is in the log, but does not exist. Restore it, or remove its line.",
                       logged.file.string());
    }
    named.insert(logged.file.filename());
    Rechecked one{.file = logged.file, .was = logged.line.bucket};
    if (IsFatalBucket(one.was) && IsStillFatal(unlimited, one)) {
      const Json& fields = logged.line.fields;
      fatal.push_back({one.file, fields.value("seed", ""), one.was, one.was, INFINITY,
                       fields.value("error", "")});
    } else {
      all.push_back(std::move(one));
    }
    last = std::move(logged.line.fields);
  }
  for (const Path& file : ArtifactsUnder(prefix)) {
    if (!named.contains(file.filename())) all.push_back({file});
  }
  if (all.empty()) return fatal;

  Watch watch(unlimited);
  Say("INFO: replaying {} from {}.", Count(all.size(), "artifact"), prefix.empty() ? "." : prefix);
  const LoadedHarness loaded = LoadFor(options, all);
  WarnOfChanges(last, loaded.harness, prefix);
  JudgeAll(options, loaded.harness, watch, all);
  all.insert(all.end(), fatal.begin(), fatal.end());
  if (watch.reason() == Stop::kSignal) return std::nullopt;
  return all;
}

}  // namespace dxp
