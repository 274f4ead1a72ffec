
#include "fuzzer/supervise/gate_replay.h"

#include <future>
#include <set>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/engine/assessor.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/provenance.h"
#include "fuzzer/supervise/guarded_load.h"
#include "fuzzer/supervise/worker.h"
#include "harnesses/inspect.h"

namespace dxp::supervise {
namespace {

// Loads and runs each model by itself, and returns what HashOfModels needs.
Json TryModels(const config::RunConfig& run) {
  Watchdog watchdog(run.process);
  const engine::ModelCall call(watchdog);
  Json models = Json::array();
  for (const Inspection& one :
       Inspect(config::SpecOf(run.harness), {}, {.warning = output::Console().warning})) {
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

// A worker reports on each artifact as it goes, so that its successor can take over. A search for
// the input to blame says which input it died of.
class Replayer {
 public:
  Replayer(config::RunConfig run, const state::Workdir& workdir) : run_(std::move(run)) {
    List(workdir);
    // The limits are the search's. A replay that ended early would let a failure pass.
    run_.campaign.limits = {};
    run_.campaign.store.read_only = true;
    run_.campaign.store.exact_artifact_path.clear();
    run_.harness.device = "cpu";
    run_.seeds = {.paths = StandIns()};
    if (!all_.empty())
      output::Say("INFO: replaying {} from {}.", Count(all_.size(), "artifact"),
                  workdir.prefix().empty() ? "." : workdir.prefix());
  }

  std::optional<Replayed> Run() {
    const int code = RunInWorker(
        run_, [&](const config::RunConfig&) { return Work(); },
        [&](const CrashCause& cause) { return GoesOn(cause); });
    if (code == config::kExitInterrupted) return std::nullopt;
    TakeReports();
    if (all_.empty() && models_hash_.empty())
      throw InputError("a model ended the process that tried it.");
    for (size_t i = 0; i < all_.size(); ++i) {
      if (done_.contains(i)) continue;
      analysis::Rechecked& one = all_[i];
      if (models_hash_.empty() && IsFatalBucket(one.was)) {
        SetFatal(one.was, lines_[i].value("error", ""), one);
      } else {
        one.doubt =
            models_hash_.empty() ? "the models could not be loaded" : "the replay broke off";
      }
    }
    return Replayed{std::move(all_), models_hash_, models_hash_.empty() ? last_crash_ : "",
                    verdicts_};
  }

 private:
  static void SetFatal(const std::string& bucket, const std::string& answers,
                       analysis::Rechecked& one) {
    one.state = analysis::Rechecked::State::kHolds;
    one.bucket = bucket;
    one.margin = INFINITY;
    one.answers = answers;
  }

  void List(const state::Workdir& workdir) {
    std::set<Path> named;
    for (state::Logged& logged : state::ReadLogs(workdir)) {
      if (!Exists(logged.file)) {
        throw InputError("{} is in the log, but does not exist. Restore it, or remove its line.",
                         logged.file.string());
      }
      named.insert(logged.file.filename());
      all_.push_back({logged.file, logged.line.fields.value("seed", ""), logged.line.bucket});
      lines_.push_back(std::move(logged.line.fields));
      most_crashes_ += IsFatalBucket(logged.line.bucket) ? 1 : 0;
    }
    for (const Path& file : workdir.Artifacts()) {
      if (!named.contains(file.filename())) all_.push_back({file});
    }
    lines_.resize(all_.size());
  }

  // A few artifacts from all over the folder stand in for the seeds.
  std::vector<Path> StandIns() const {
    std::vector<Path> sound;
    for (const analysis::Rechecked& one : all_) {
      if (!one.was.starts_with("seed:") || !IsFatalBucket(one.was)) sound.push_back(one.file);
    }
    if (sound.empty() && !all_.empty()) return {all_[0].file};
    std::vector<Path> some(std::min<size_t>(8, sound.size()));
    for (size_t i = 0; i < some.size(); ++i) some[i] = sound[i * sound.size() / some.size()];
    return some;
  }

  bool GoesOn(const CrashCause& cause) {
    TakeReports();
    if (cause.blamed == CrashInput::kNone) return false;
    if (cause.blamed == CrashInput::kNoise) return !std::exchange(run_.campaign.skips.noise, true);
    const bool skipped = run_.campaign.skips.inputs.insert(cause.input).second;
    return (cause.bucket[0] != '\0' && fatal_.emplace(cause.input, cause).second) || skipped;
  }

  void Report(const Json& line) {
    const std::scoped_lock lock(mutex_);
    AppendLine(reports_.path(), ToLine(line), Sync::kNo);
  }

  void TakeReports() {
    for (const std::string& text : ReadLines(reports_.path(), /*repair=*/true)) {
      const Json line = Json::parse(text);
      if (line.contains("error")) throw InputError("{}", line["error"].get<std::string>());
      if (line.contains("crash")) {
        last_crash_ =
            fmt::format("a model {} on every seed tried", line["crash"].get<std::string>());
        continue;
      }
      if (line.contains("verdicts")) {
        verdicts_ = line["verdicts"];
        continue;
      }
      if (line.contains("models")) {
        models_hash_ = state::HashOfModels(line["models"]);
        continue;
      }
      done_.insert(line["index"].get<size_t>());
      analysis::Rechecked& one = all_.at(line["index"]);
      one = {one.file,        line["seed"],
             one.was,         line["state"],
             line["bucket"],  line["margin"].is_null() ? INFINITY : line["margin"].get<float>(),
             line["answers"], line["doubt"]};
    }
  }

  // The rest runs in the worker.

  int Work() try {
    if (all_.empty()) {
      const Json models = TryModels(run_);
      state::Verdicts verdicts;
      for (const ModelSpec& model : config::SpecOf(run_.harness).models)
        verdicts.push_back(
            {.model = model.name,
             .sentence = "Too little was checked to say, since there is no artifact."});
      verdicts.erase(verdicts.begin());
      Report({{"models", models}});
      Report({{"verdicts", verdicts}});
      return 0;
    }
    Watchdog watchdog(run_.process);
    watchdog.OnCrash([&](const CrashReport& crash) { Report({{"crash", crash.what}}); });
    const Harness harness =
        LoadGuarded(run_, config::SourcesOf(run_.seeds), watchdog, /*read_skips=*/false).harness;
    Report({{"models", state::Provenance(harness)["models"]}});
    analysis::Rechecker rechecker(run_.harness, harness);
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < all_.size() && !watchdog.token().stop_requested(); i = next++) {
        if (!done_.contains(i)) Judge(i, harness.Read(all_[i].file), rechecker, watchdog);
      }
    };
    std::vector<std::future<void>> threads(
        run_.campaign.search.threads > 0 ? run_.campaign.search.threads : Cores());
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();
    if (!watchdog.token().stop_requested()) Report({{"verdicts", Assess(harness, watchdog)}});
    return 0;
  } catch (const InputError& error) {
    Report({{"error", error.what()}});
    return config::kExitBadInput;
  }

  state::Verdicts Assess(const Harness& harness, Watchdog& watchdog) const {
    std::vector<Path> files;
    state::BucketExamples buckets;
    for (const analysis::Rechecked& one : all_) {
      if (one.state == analysis::Rechecked::State::kHolds) {
        const bool fails = one.bucket.starts_with("error:") || IsFatalBucket(one.bucket);
        buckets.try_emplace(one.bucket, one.file.filename(), "", fails ? one.answers : "");
      }
      if (one.doubt.empty() && !IsFatalBucket(one.bucket)) files.push_back(one.file);
    }
    return engine::AssessArtifacts(harness, files, buckets, run_.campaign.verdict, watchdog);
  }

  void Judge(size_t index, const Input& input, analysis::Rechecker& rechecker, Watchdog& watchdog) {
    analysis::Rechecked& one = all_[index];
    auto fatal = fatal_.find(InputHash(input));
    if (fatal == fatal_.end()) fatal = fatal_.find(input.origin.root->hash);
    if (fatal != fatal_.end()) {
      SetFatal(fatal->second.bucket.data(), fatal->second.answers.data(), one);
    } else if (fatal_.size() >= most_crashes_) {
      one.doubt = fmt::format("the models had died of {} before", Count(fatal_.size(), "input"));
    } else {
      const engine::ModelCall call(watchdog, [&] { return engine::WithSeed(input); });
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

  config::RunConfig run_;
  std::vector<analysis::Rechecked> all_;
  std::vector<Json> lines_;  // Null for an artifact that no log names.
  std::set<size_t> done_;
  std::string models_hash_;
  std::string last_crash_;
  state::Verdicts verdicts_;

  std::map<uint64_t, CrashCause> fatal_;
  size_t most_crashes_ =
      10;  // Each costs a search for the input to blame, and a hang the timeout twice over.
  MemoryFile reports_;
  std::mutex mutex_;
};

}  // namespace

std::optional<Replayed> ReplayForGate(const config::RunConfig& run, const state::Workdir& workdir) {
  return Replayer(run, workdir).Run();
}

}  // namespace dxp::supervise
