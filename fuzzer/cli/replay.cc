#include <numeric>

#include "corpus/base/text.h"
#include "corpus/formats/codec.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/status_lines.h"
#include "fuzzer/state/provenance.h"
#include "fuzzer/supervise/watchdog.h"
#include "harnesses/domains/describe_change.h"
#include "harnesses/domains/text/edits.h"

namespace dxp::inline cli {
namespace {

// What the logs beside the artifacts say about them. An artifact replays without one.
class Records {
 public:
  const Json* Find(const Path& artifact) {
    const auto [place, is_new] = logs_.try_emplace(state::Workdir::Of(artifact).prefix());
    if (is_new) Read(place->first, place->second);
    const auto line = place->second.find(artifact.filename());
    return line == place->second.end() ? nullptr : &line->second;
  }

 private:
  static void Read(const std::string& prefix, std::map<std::string, Json>& lines) {
    try {
      for (state::Logged& logged : state::ReadLogs(state::Workdir(prefix)))
        lines[logged.line.artifact] = std::move(logged.line.fields);
    } catch (const InputError& error) {
      output::Console().warning(error.what());
    }
  }

  std::map<std::string, std::map<std::string, Json>> logs_;
};

// "7 (99.1%), then 2 (0.8%)"
std::string Ranking(const Confirmed& confirmed, size_t model, const Harness& harness) {
  const std::span<const float> scores = confirmed.scores[model];
  const int first = LabelOf(scores);
  if (first == kNoLabel) return "no answer";
  if (!harness.has_classes()) return harness.Answers(confirmed)[model];
  int second = first == 0 ? 1 : 0;
  double sum = 0;
  for (int i = 0; i < std::ssize(scores); ++i) {
    sum += std::exp(scores[i] - scores[first]);
    if (i != first && scores[i] > scores[second]) second = i;
  }
  return fmt::format("{} at {:.1f}%, then {} at {:.1f}%", harness.NameOf(first), 100 / sum,
                     harness.NameOf(second), 100 * std::exp(scores[second] - scores[first]) / sum);
}

void PrintOrigin(const Sample& sample, const Space& space) {
  const std::string& name = sample.origin->root->name;
  const Values& root = sample.origin->root->values;
  if (sample.values == root) return output::Say("  It is the seed {}, untouched.", name);
  if (space.kind == InputKind::kText)
    return output::Say("  It is {} with these edits: {}", name,
                       MarkEdits({sample.values, *sample.origin}));
  if (space.codec) {
    output::Say("  It is {} with these changes:", name);
    for (const std::string& change : space.codec->Changes({sample.values, *sample.origin}))
      output::Say("    {}", change);
    return;
  }
  if (sample.origin->rule.constraint == "tokens")
    return output::Say("  It is {} with {}.", name,
                       DescribeChange({sample.values, *sample.origin}, space));
  size_t changed = 0;
  float largest = 0;
  for (size_t i = 0; i < root.size(); ++i) {
    changed += sample.values[i] != root[i] ? 1 : 0;
    largest = std::max(largest, std::abs(sample.values[i] - root[i]));
  }
  output::Say("  It is {} under {}: {} of {} values changed, by at most {:.6g}.", name,
              sample.origin->rule.constraint, Grouped(changed), Grouped(root.size()), largest);
}

bool ReplayOne(const Sample& sample, const Harness& harness, const Json* record) {
  const bool is_row = sample.name != sample.file.filename();
  output::Say("Running: {}",
              is_row ? (sample.file.parent_path() / sample.name).string() : sample.file.string());
  if (sample.origin) PrintOrigin(sample, harness.space);
  const Finding finding =
      ConfirmStored(harness, sample.origin ? Input{sample.values, *sample.origin}
                                           : Untouched(MakeRoot(sample.values, sample.name)));
  const Confirmed& confirmed = finding.confirmed;
  for (size_t model = 0; model < harness.models.size(); ++model) {
    output::Say("  {}: {}", harness.models[model]->info().name, Ranking(confirmed, model, harness));
  }
  if (record != nullptr) {
    for (const std::string& change : state::Changes(*record, state::Provenance(harness)))
      output::Say("  Since it was found, {}.", change);
  }
  const Verdict& verdict = confirmed.verdict;
  if (verdict.is_finding()) {
    output::Say("  FINDING: {}: {}", ToString(verdict.kind), Describe(confirmed, harness));
    if (confirmed.layer) output::Say("  {}", confirmed.layer->words);
  } else if (verdict.kind == Verdict::Kind::kTie) {
    output::Say("  No finding: the margin of {:.4f} is a tie, below {}.", verdict.margin,
                harness.oracle->min_margin());
  } else {
    output::Say("  No finding: the models agree.");
  }
  return verdict.is_finding();
}

}  // namespace

int Replay(const Options& options) {
  // Only the files named are replayed, whatever else the campaign's command line held.
  Options own = options;
  own.seed_inputs.clear();
  own.max_seeds = 0;
  for (const Path& path : options.paths) {
    if (!Exists(path)) throw InputError("{} does not exist.", path.string());
  }
  supervise::Watchdog watchdog(own);
  // An artifact's seed may be fatal too.
  const auto watched = [&](const std::function<void()>& call) {
    const engine::ModelCall guard(watchdog);
    call();
  };
  const LoadedHarness loaded = LoadHarness(config::SpecOf(own), config::SourcesOf(own),
                                           {own.device, output::Console(), {.run = watched}});
  output::PrintSetting(loaded.harness, /*with_constraints=*/false);
  Records records;
  size_t holding = 0;
  for (const Sample& sample : loaded.samples) {
    if (watchdog.reason() == supervise::Watchdog::Reason::kInterrupted)
      return config::kExitInterrupted;
    const engine::ModelCall call(watchdog);
    holding += ReplayOne(sample, loaded.harness, records.Find(sample.file)) ? 1 : 0;
  }
  output::Say("The models differ on {} of {}.", Grouped(holding),
              Count(loaded.samples.size(), "input"));
  return holding > 0 ? options.error_exitcode : 0;
}

}  // namespace dxp::inline cli
