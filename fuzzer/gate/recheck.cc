#include "fuzzer/gate/recheck.h"

#include <future>
#include <set>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/process/guard.h"
#include "fuzzer/process/worker.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/findings_log.h"
#include "harnesses/inspect.h"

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

// Loads and runs each model by itself, and returns what HashOfModels needs.
Json TryModels(const Options& options) {
  Watch watch(options);
  const Watch::Call call(watch);
  Json models = Json::array();
  for (const Inspection& one : Inspect(SpecOf(options), {}, {.warning = Console().warning})) {
    // A model that declares no shape has loaded, but cannot run without a seed.
    const Shape& shape = one.declared.shape;
    const bool needs_seed = shape.empty() || std::ranges::any_of(std::span(shape).subspan(1),
                                                                 [](auto n) { return n < 0; });
    if (!one.info && !needs_seed) throw InputError("{}: {}", one.spec.source, one.problem);
    const uint64_t hash = one.info ? one.info->hash : ModelFile(one.spec).hash();
    models.push_back({{"hash", Hex(hash)}, {"options", one.spec.options}});
  }
  return models;
}

// A worker reports on each artifact as it goes, so that its successor can take over. An inquest
// says which input it died of.
class Replayer {
 public:
  Replayer(Options options, const std::string& prefix) : options_(std::move(options)) {
    List(prefix);
    // The limits are the search's. A replay that ended early would let a failure pass.
    options_.max_total_time = options_.stop_on_plateau = 0;
    options_.stop_file.clear();
    options_.runs = 0;
    options_.max_seeds = 0;
    options_.device = "cpu";
    options_.exact_artifact_path.clear();
    options_.seed_inputs.clear();
    options_.paths = StandIns();
    if (!all_.empty())
      Say("INFO: replaying {} from {}.", Count(all_.size(), "artifact"),
          prefix.empty() ? "." : prefix);
  }

  std::optional<Replayed> Run() {
    const int code = RunInWorker(
        options_, [&](const Options&) { return Work(); },
        [&](const Ruling& ruling) { return GoesOn(ruling); });
    if (code == kExitInterrupted) return std::nullopt;
    TakeReports();
    if (all_.empty() && models_hash_.empty())
      throw InputError("a model ended the process that tried it.");
    for (size_t i = 0; i < all_.size(); ++i) {
      if (done_.contains(i)) continue;
      Rechecked& one = all_[i];
      if (models_hash_.empty() && IsFatalBucket(one.was)) {
        SetFatal(one.was, lines_[i].value("error", ""), one);
      } else {
        one.doubt =
            models_hash_.empty() ? "the models could not be loaded" : "the replay broke off";
      }
    }
    return Replayed{std::move(all_), models_hash_, models_hash_.empty() ? last_death_ : ""};
  }

 private:
  static void SetFatal(const std::string& bucket, const std::string& answers, Rechecked& one) {
    one.state = Rechecked::State::kHolds;
    one.bucket = bucket;
    one.margin = INFINITY;
    one.answers = answers;
  }

  void List(const std::string& prefix) {
    std::set<Path> named;
    for (Logged& logged : ReadLogs(prefix)) {
      std::error_code unknown;
      if (!fs::exists(logged.file, unknown)) {
        throw InputError("{} is in the log, but does not exist. Restore it, or remove its line.",
                         logged.file.string());
      }
      named.insert(logged.file.filename());
      all_.push_back({logged.file, logged.line.fields.value("seed", ""), logged.line.bucket});
      lines_.push_back(std::move(logged.line.fields));
      most_deaths_ += IsFatalBucket(logged.line.bucket) ? 1 : 0;
    }
    for (const Path& file : ArtifactsUnder(prefix)) {
      if (!named.contains(file.filename())) all_.push_back({file});
    }
    lines_.resize(all_.size());
  }

  // A few artifacts from all over the folder stand in for the seeds.
  std::vector<Path> StandIns() const {
    std::vector<Path> sound;
    for (const Rechecked& one : all_) {
      if (!one.was.starts_with("seed:") || !IsFatalBucket(one.was)) sound.push_back(one.file);
    }
    if (sound.empty() && !all_.empty()) return {all_[0].file};
    std::vector<Path> some(std::min<size_t>(8, sound.size()));
    for (size_t i = 0; i < some.size(); ++i) some[i] = sound[i * sound.size() / some.size()];
    return some;
  }

  bool GoesOn(const Ruling& ruling) {
    TakeReports();
    if (ruling.culprit == Culprit::kNone) return false;
    if (ruling.culprit == Culprit::kNoise) return !std::exchange(hazards_.noise, true);
    const bool barred = hazards_.perils.inputs.insert(ruling.input).second;
    return (ruling.bucket[0] != '\0' && fatal_.emplace(ruling.input, ruling).second) || barred;
  }

  void Report(const Json& line) {
    const std::scoped_lock lock(mutex_);
    AppendLine(reports_.path(), ToLine(line), Sync::kNo);
  }

  void TakeReports() {
    for (const std::string& text : ReadLines(reports_.path(), /*repair=*/true)) {
      const Json line = Json::parse(text);
      if (line.contains("error")) throw InputError("{}", line["error"].get<std::string>());
      if (line.contains("death")) {
        last_death_ =
            fmt::format("a model {} on every seed tried", line["death"].get<std::string>());
        continue;
      }
      if (line.contains("models")) {
        models_hash_ = HashOfModels(line["models"]);
        continue;
      }
      done_.insert(line["index"].get<size_t>());
      Rechecked& one = all_.at(line["index"]);
      one = {one.file,        line["seed"],
             one.was,         line["state"],
             line["bucket"],  line["margin"].is_null() ? INFINITY : line["margin"].get<float>(),
             line["answers"], line["doubt"]};
    }
  }

  // The rest runs in the worker.

  int Work() try {
    if (all_.empty()) {
      Report({{"models", TryModels(options_)}});
      return 0;
    }
    Watch watch(options_);
    watch.OnDeath([&](const Death& death) { Report({{"death", death.what}}); });
    const Harness harness = LoadGuarded(options_, SourcesOf(options_), watch, &hazards_).harness;
    Report({{"models", Provenance(harness)["models"]}});
    Rechecker rechecker(options_, harness);
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < all_.size() && !watch.stopped(); i = next++) {
        if (!done_.contains(i)) Judge(i, harness.Read(all_[i].file), rechecker, watch);
      }
    };
    std::vector<std::future<void>> threads(options_.threads > 0 ? options_.threads : Cores());
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();
    return 0;
  } catch (const InputError& error) {
    Report({{"error", error.what()}});
    return kExitBadInput;
  }

  void Judge(size_t index, const Input& input, Rechecker& rechecker, Watch& watch) {
    Rechecked& one = all_[index];
    auto fatal = fatal_.find(HazardHash(input));
    if (fatal == fatal_.end()) fatal = fatal_.find(input.origin.root->hash);
    if (fatal != fatal_.end()) {
      SetFatal(fatal->second.bucket.data(), fatal->second.answers.data(), one);
    } else if (fatal_.size() >= most_deaths_) {
      one.doubt = fmt::format("the models had died of {} before", Count(fatal_.size(), "input"));
    } else {
      const Watch::Call call(watch, [&] { return WithSeed(input); });
      rechecker.Judge(input, lines_[index], one);
    }
    Report({{"index", index},
            {"seed", input.origin.root->name},
            {"state", one.state},
            {"bucket", one.bucket},
            {"margin", one.margin},
            {"answers", one.answers},
            {"doubt", one.doubt}});
  }

  Options options_;
  std::vector<Rechecked> all_;
  std::vector<Json> lines_;  // Null for an artifact that no log names.
  std::set<size_t> done_;
  std::string models_hash_;
  std::string last_death_;
  Hazards hazards_;
  std::map<uint64_t, Ruling> fatal_;
  size_t most_deaths_ = 10;  // Each costs an inquest, and a hang the timeout twice over.
  Note reports_;
  std::mutex mutex_;
};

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

std::optional<Replayed> Recheck(const Options& options, const std::string& prefix) {
  return Replayer(options, prefix).Run();
}

}  // namespace dxp
