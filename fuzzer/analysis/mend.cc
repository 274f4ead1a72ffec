#include "fuzzer/analysis/mend.h"

#include <chrono>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/analysis/scratch_file.h"
#include "fuzzer/analysis/true_labels.h"
#include "fuzzer/engine/assessor.h"
#include "fuzzer/state/findings_log.h"
#include "harnesses/models/load/mender.h"

namespace dxp::analysis {
namespace {

using Clock = std::chrono::steady_clock;
using state::VerdictWord;

constexpr double kUsualSeconds = 240;
constexpr size_t kMostSeeds = 2000;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

const Values& ValuesOf(const Sample& seed) { return seed.root ? seed.root->values : seed.values; }

// The reference and one draft of the twin. Every other seed is held out.
struct Draft {
  Draft(const HarnessSpec& spec, const config::RunConfig& run, const Messages& messages) {
    SeedSources sources = config::SourcesOf(run.seeds);
    if (run.seeds.max_seeds == 0) sources.max_seeds = kMostSeeds;
    loaded = LoadHarness(spec, sources, {run.harness.device, messages});
    std::set<uint64_t> known;
    for (const Sample& sample : loaded.samples) {
      if (sample.origin || !known.insert(Hash(ValuesOf(sample))).second) continue;
      (known.size() % 2 == 1 ? used : held_out).push_back(sample);
    }
  }

  LoadedHarness loaded;
  std::vector<Sample> used;
  std::vector<Sample> held_out;
};

double SecondsForOne(const Model& model, const Values& input) {
  double least = INFINITY;
  const Clock::time_point begun = Clock::now();
  for (int runs = 0; runs < 3 || SecondsSince(begun) < 0.2; ++runs) {
    const Clock::time_point start = Clock::now();
    model.Confirm(input);
    least = std::min(least, SecondsSince(start));
  }
  return least;
}

// The least is the best.
auto Rank(const state::ModelVerdict& verdict) {
  const VerdictWord word =
      verdict.word == VerdictWord::kUnknown ? VerdictWord::kAgrees : verdict.word;
  return std::pair(word, verdict.word == VerdictWord::kHealthy ? 0 : verdict.changed);
}

class Mending {
 public:
  explicit Mending(const MendRequest& request)
      : request_(request),
        spec_(config::SpecOf(request.run.harness)),
        limit_(request.run.campaign.limits.max_total_time > 0
                   ? request.run.campaign.limits.max_total_time
                   : kUsualSeconds),
        search_(request.run.campaign.limits.runs == 0 ? 0 : std::min(limit_ / 12, 10.0)),
        scratch_(request.file) {
    if (spec_.models.size() != 2)
      throw InputError("-mend takes two models: the reference, and the twin to mend.");
  }

  MendResult Run() {
    const Draft original(spec_, request_.run, request_.messages);
    const Harness& harness = original.loaded.harness;
    if (original.held_out.empty())
      throw InputError(
          "-mend needs at least two different seeds, since half of them judge its result.");
    Mender mender(spec_.models[0], spec_.models[1], *harness.models[1]);
    if (!mender.has_reference()) {
      request_.messages.info(
          fmt::format("{} is no ONNX file, so only the twin's ranges and precision can be mended.",
                      spec_.models[0].name));
    }
    request_.messages.info(fmt::format("the mending uses {}, and {} others judge its result.",
                                       Count(original.used.size(), "seed"),
                                       Grouped(original.held_out.size())));
    MendResult result{.before = Measure(original, spec_.models[1].path, 0).first};
    reserve_ = SecondsSince(start_) + SecondsToSearch(search_);
    GiveInputs(original, mender);
    mender.Ask({{"do", "copy"}, {"file", scratch_.path}});
    std::string best = ReadFile(scratch_.path, SIZE_MAX);
    Improve(original, mender, best, result);
    request_.write(std::move(best));

    const Draft mended(With(request_.file), request_.run, Quiet());
    std::tie(result.after, result.passes) = Measure(mended, request_.file, search_);
    return result;
  }

 private:
  double SecondsLeft() const { return limit_ - reserve_ - SecondsSince(start_); }
  // A search gives its seeds at most half of its time.
  double SecondsToSearch(double seconds) const { return (2.5 * on_seeds_) + seconds; }
  Messages Quiet() const { return {.progress = request_.messages.progress}; }

  HarnessSpec With(const Path& twin) const {
    HarnessSpec spec = spec_;
    spec.models[1].source = spec.models[1].path = twin;
    spec.models[1].name = request_.file.filename();
    return spec;
  }

  void GiveInputs(const Draft& draft, Mender& mender) const {
    constexpr size_t kMostValues = size_t{1} << 25;
    constexpr size_t kMost = 256;
    const Harness& harness = draft.loaded.harness;
    const size_t count =
        std::min(draft.used.size(),
                 std::clamp<size_t>(kMostValues / ValuesOf(draft.used[0]).size(), 4, kMost));
    const ModelInfo& info = harness.models[1]->info();
    const bool classes =
        harness.has_classes() && Volume(info.all_outputs[info.main_output].shape) == info.classes;
    for (size_t i = 0; i < count; ++i) {
      const Values& input = ValuesOf(draft.used[i * draft.used.size() / count]);
      mender.AddInput(input, classes ? harness.models[0]->Confirm(input).scores : Values());
    }
  }

  // A campaign that stores nothing, and ends as soon as the twin fails.
  engine::CampaignResult Judge(const Draft& draft, engine::Seeds seeds, double search) {
    config::CampaignConfig config = request_.run.campaign;
    config.store = {.artifact_prefix = scratch_.path.string() + '-', .read_only = true};
    config.limits = {.runs = search > 0 ? -1 : 0,
                     .max_total_time = search > 0 ? SecondsToSearch(search) : 0};
    std::stop_source stop;
    const std::stop_callback on_stop(request_.token, [&] { stop.request_stop(); });
    const auto on_status = [&](const engine::Status& status) {
      if (search > 0 && std::ranges::any_of(status.record.verdicts, &state::ModelVerdict::fails))
        stop.request_stop();
    };
    const Clock::time_point start = Clock::now();
    engine::CampaignResult result = engine::RunCampaign(
        draft.loaded.harness, std::move(seeds), config,
        {.messages = Quiet(), .on_status = on_status, .monitor = request_.monitor},
        stop.get_token());
    if (search == 0) on_seeds_ = SecondsSince(start);
    return result;
  }

  // Also whether it passes.
  std::pair<TwinFigures, bool> Measure(const Draft& draft, const Path& file, double search) {
    const Harness& harness = draft.loaded.harness;
    const TrueLabels labels(request_.run.seeds, harness, draft.loaded.samples, Quiet());
    const engine::CampaignResult result =
        Judge(draft, {draft.held_out, labels.AsFunction()}, search);
    state::ModelVerdict verdict = result.verdicts[0];
    // What an earlier campaign has found must not come back unnoticed.
    if (!verdict.fails() && file == request_.file) AddStoredFaults(harness, verdict);
    std::error_code none;
    const uintmax_t beside = std::filesystem::file_size(file.string() + ".data", none);
    const size_t bytes = std::filesystem::file_size(file) + (none ? 0 : beside);
    return {{verdict, bytes, SecondsForOne(*harness.models[1], ValuesOf(draft.held_out[0]))},
            !result.failed && !verdict.fails() && verdict.word != VerdictWord::kUnknown};
  }

  // A fault that took a long search to find shows at once on the input that was saved for it.
  void AddStoredFaults(const Harness& harness, state::ModelVerdict& verdict) const {
    constexpr size_t kMost = 8;
    std::vector<Path> files;
    const state::Workdir workdir(request_.run.campaign.store.artifact_prefix);
    const std::optional<state::CampaignRecord> record = state::ReadCampaignRecord(workdir);
    for (const state::ModelVerdict& earlier : record ? record->verdicts : state::Verdicts()) {
      for (const state::VerdictCause& cause : earlier.causes) {
        if (!cause.artifact.empty() && files.size() < kMost)
          files.push_back(workdir.Log().parent_path() / cause.artifact);
      }
    }
    if (files.empty()) return;
    const state::ModelVerdict stored = engine::AssessArtifacts(
        harness, files, {}, request_.run.campaign.verdict, *request_.monitor)[0];
    if (stored.word != VerdictWord::kFaulty) return;
    verdict.word = stored.word;
    verdict.sentence = stored.sentence;
    verdict.causes = stored.causes;
  }

  // Has the next draft written, and returns its changes. Nothing if there is no next one.
  std::optional<std::vector<std::string>> Edit(Mender& mender, const Harness& harness,
                                               Json verdict) const {
    request_.messages.progress("Mending", 0, 1);
    const ModelInfo& info = harness.models[1]->info();
    verdict.update({{"do", "improve"},
                    {"file", scratch_.path},
                    {"seconds", SecondsLeft()},
                    {"output", info.all_outputs[info.main_output].name},
                    {"min_margin", request_.run.harness.min_margin},
                    {"max_changed", request_.run.campaign.verdict.max_changed / 100}});
    try {
      const Json answer = mender.Ask(verdict);
      if (answer.at("changed")) return answer.at("changes");
    } catch (const InputError& error) {
      request_.messages.warning(fmt::format("the twin cannot be edited further: {}", error.what()));
    }
    return std::nullopt;
  }

  void Improve(const Draft& original, Mender& mender, std::string& best, MendResult& result) {
    std::vector<std::string>& changes = result.changes;
    constexpr int kMostDrafts = 40;
    std::optional<Draft> edited;
    state::ModelVerdict verdict = JudgeSeeds(original);
    // The best of the drafts that have been left behind, and the one at hand.
    std::optional<decltype(Rank(verdict))> best_rank;
    std::pair current(best, changes);
    const auto keep_if_best = [&] {
      // The other seeds or a search may show what the held-out ones did not.
      if (!edited) result.before.verdict.word = std::max(result.before.verdict.word, verdict.word);
      if (best_rank && *best_rank < Rank(verdict)) return;
      best_rank = Rank(verdict);
      std::tie(best, changes) = current;
    };
    bool valid = true;
    bool searched = search_ == 0;
    for (int number = 1;
         number <= kMostDrafts && SecondsLeft() > on_seeds_ && !request_.token.stop_requested();) {
      const Draft& draft = edited ? *edited : original;
      Json told = verdict;
      if (!valid) told["verdict"] = "invalid";
      const auto next = Edit(mender, original.loaded.harness, told);
      if (!next) {
        if (verdict.fails() || std::exchange(searched, true) || SecondsLeft() < SecondsToSearch(0))
          break;
        verdict = Judge(draft, {draft.used}, std::min(search_, SecondsLeft() - SecondsToSearch(0)))
                      .verdicts[0];
        if (!verdict.fails()) break;
        continue;
      }
      keep_if_best();
      try {
        Draft loaded(With(scratch_.path), request_.run, Quiet());
        verdict = JudgeSeeds(loaded);
        edited = std::move(loaded);
        current = {ReadFile(scratch_.path, SIZE_MAX), *next};
        valid = true;
        searched = search_ == 0;
        request_.messages.info(fmt::format("draft {} is {}.", number++, ToString(verdict.word)));
      } catch (const InputError& error) {
        valid = false;
        request_.messages.info(fmt::format("draft {} is dropped: {}", number++, error.what()));
      }
    }
    keep_if_best();
  }

  state::ModelVerdict JudgeSeeds(const Draft& draft) {
    state::ModelVerdict verdict = Judge(draft, {draft.used}, 0).verdicts[0];
    if (!verdict.fails()) AddStoredFaults(draft.loaded.harness, verdict);
    return verdict;
  }

  const MendRequest& request_;
  const Clock::time_point start_ = Clock::now();
  HarnessSpec spec_;
  double limit_;
  double search_;        // The seconds of one search.
  double on_seeds_ = 0;  // Those that the last verdict without a search took.
  double reserve_ = 0;   // For the last campaign.
  ScratchFile scratch_;
};

}  // namespace

MendResult Mend(const MendRequest& request) { return Mending(request).Run(); }

}  // namespace dxp::analysis
