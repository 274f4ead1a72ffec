#include "fuzzer/supervise/gate_replay.h"

#include <future>
#include <set>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/supervise/guarded_load.h"
#include "fuzzer/supervise/worker.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/findings_log.h"
#include "harnesses/inspect.h"

namespace dxp {
namespace {



// Loads and runs each model by itself, and returns what HashOfModels needs.
Json TryModels(const RunConfig& run) {
  Watch watch(run.process);
  const Watch::Call call(watch);
  Json models = Json::array();
  for (const Inspection& one : Inspect(SpecOf(run.harness), {}, {.warning = Console().warning})) {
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
  Replayer(RunConfig run, const Workdir& workdir) : run_(std::move(run)) {
    List(workdir);
    // The limits are the search's. A replay that ended early would let a failure pass.
run_.campaign.limits = {};
run_.campaign.store.read_only = true;
run_.campaign.store.exact_artifact_path.clear();
run_.harness.device = "cpu";
run_.seeds = {.paths = StandIns()};
if (!all_.empty())
      Say("INFO: replaying {} from {}.", Count(all_.size(), "artifact"),
          workdir.prefix().empty() ? "." : workdir.prefix());
  }

  std::optional<Replayed> Run() {
    const int code = RunInWorker(
        run_, [&](const RunConfig&) { return Work(); },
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

  void List(const Workdir& workdir) {
    std::set<Path> named;
    for (Logged& logged : ReadLogs(workdir)) {
      if (!Exists(logged.file)) {
        throw InputError("{} is in the log, but does not exist. Restore it, or remove its line.",
                         logged.file.string());
      }
      named.insert(logged.file.filename());
      all_.push_back({logged.file, logged.line.fields.value("seed", ""), logged.line.bucket});
      lines_.push_back(std::move(logged.line.fields));
      most_deaths_ += IsFatalBucket(logged.line.bucket) ? 1 : 0;
    }
    for (const Path& file : workdir.Artifacts()) {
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
    if (ruling.culprit == Culprit::kNoise) return !std::exchange(run_.campaign.skips.noise, true);
    const bool skipped = run_.campaign.skips.inputs.insert(ruling.input).second;
    return (ruling.bucket[0] != '\0' && fatal_.emplace(ruling.input, ruling).second) || skipped;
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
      Report({{"models", TryModels(run_)}});
      return 0;
    }
    Watch watch(run_.process);
    watch.OnDeath([&](const Death& death) { Report({{"death", death.what}}); });
    const Harness harness = LoadGuarded(run_, SourcesOf(run_.seeds), watch, /*read_skips=*/false).harness;
    Report({{"models", Provenance(harness)["models"]}});
    Rechecker rechecker(run_.harness, harness);
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < all_.size() && !watch.token().stop_requested(); i = next++) {
        if (!done_.contains(i)) Judge(i, harness.Read(all_[i].file), rechecker, watch);
      }
    };
    std::vector<std::future<void>> threads(run_.campaign.search.threads > 0 ? run_.campaign.search.threads : Cores());
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();
    return 0;
  } catch (const InputError& error) {
    Report({{"error", error.what()}});
    return kExitBadInput;
  }

  void Judge(size_t index, const Input& input, Rechecker& rechecker, Watch& watch) {
    Rechecked& one = all_[index];
    auto fatal = fatal_.find(InputHash(input));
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

  RunConfig run_;
  std::vector<Rechecked> all_;
  std::vector<Json> lines_;  // Null for an artifact that no log names.
  std::set<size_t> done_;
  std::string models_hash_;
  std::string last_death_;
  
  std::map<uint64_t, Ruling> fatal_;
  size_t most_deaths_ = 10;  // Each costs an inquest, and a hang the timeout twice over.
  Note reports_;
  std::mutex mutex_;
};

}  // namespace


std::optional<Replayed> ReplayForGate(const RunConfig& run, const Workdir& workdir) {
  return Replayer(run, workdir).Run();
}

}  // namespace dxp
