
#include "fuzzer/cli/commands.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/gate_result.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/supervise/gate_replay.h"
#include "fuzzer/supervise/worker.h"

namespace dxp::inline cli {
namespace {

bool Searches(const Options& options) {
  return !options.paths.empty() || !options.seed_inputs.empty();
}

// The prefix of the folder, log or prefix that -flag names. Throws an InputError if no campaign
// can have left it. An empty folder is a campaign that found nothing.
std::string FindPrefix(const std::string& flag, const std::string& place) {
  const bool exists = Exists(place);
  const bool is_folder = IsFolder(place);
  if (exists && !is_folder && !place.ends_with(".jsonl"))
    throw InputError("-{}={} is a file. Name a campaign's artifact folder.", flag, place);
  const state::Workdir workdir = exists ? state::Workdir::Of(place) : state::Workdir(place);
  if (!workdir.Logs().empty() || !workdir.Artifacts().empty() || state::ReadCampaignRecord(workdir))
    return workdir.prefix();
  if (!exists) throw InputError("-{}={} does not exist.", flag, place);
  const std::vector<Path> files = ListFiles(place);
  if (files.empty()) return workdir.prefix();
  const auto log = std::ranges::find(files, ".jsonl", &Path::extension);
  throw InputError("-{}={} holds no findings.jsonl and no artifacts. {}", flag, place,
                   log == files.end() ? "Name a campaign's artifact folder, or an empty one."
                                      : fmt::format("Did you mean {}?", log->string()));
}

void CheckSearch(const Options& options, const std::string& old) {
  if (!options.gate_new.empty())
    throw InputError("-gate_new takes the place of a search. Name it or seeds, not both.");
  if (options.dry())
    throw InputError("-runs=0 tries nothing, so the gate cannot pass. Allow more runs than seeds.");
  if (options.runs < 0 && options.max_total_time == 0 && options.stop_on_plateau == 0) {
    throw InputError(
        "a gate's search must end: set -max_total_time or -runs. To compare with another artifact "
        "folder, use -gate_new=FOLDER.");
  }
  if (!options.exact_artifact_path.empty())
    throw InputError("-gate needs all findings. Use -artifact_prefix, not -exact_artifact_path.");
  if (IsWithin(state::Workdir(options.artifact_prefix).Log(), state::Workdir(old).Log()))
    throw InputError("the search would add to {}. Give it another -artifact_prefix.", options.gate);
}

// The working folder holds everything else too, so there only the findings are kept as they are.
void ProtectOld(const std::string& old, const Path& output) {
  if (output.empty() || !old.ends_with('/') || IsWithin(".", old) || !IsWithin(output, old)) return;
  throw InputError("the gate never changes {}, so it cannot write {}. Name another place.", old,
                   output.string());
}

// The files of -gate_json and -gate_junit. From the start they say that the gate has failed, so
// that no way of ending leaves an earlier pass in them.
class ResultFiles {
 public:
  explicit ResultFiles(const Options& options) : options_(options) {}

  // One that is refused does not keep the other from being written.
  void Claim() {
    std::exception_ptr refusal;
    for (const auto& format : kFormats) {
      const std::string& file = options_.*format.file;
      try {
        if (file.empty()) continue;
        ProtectOld(state::Workdir::Of(options_.gate).prefix(), file);
        PrepareOutput(options_, format.flag, file);
        if (!IsVacant(file) && !format.is_ours(ReadFile(file))) {
          throw InputError("-{}={} names a file that is no such result, and is left as it is.",
                           format.flag, file);
        }
        claimed_.push_back(&format);
      } catch (const InputError&) {
        refusal = std::current_exception();
      }
    }
    Write(analysis::Unfinished("the gate did not finish", options_));
    if (refusal) std::rethrow_exception(refusal);
  }

  void Write(const analysis::GateResult& result) const {
    for (const Format* format : claimed_)
      WriteFile(options_.*format->file, format->encode(result, options_));
  }

 private:
  struct Format {
    const char* flag;
    std::string Options::* file;
    bool (*is_ours)(const std::string&);
    std::string (*encode)(const analysis::GateResult&, const config::HarnessConfig&);
  };
  static constexpr std::array kFormats = {
      Format{"gate_json", &Options::gate_json, output::IsGateJson,
             [](const analysis::GateResult& result, const config::HarnessConfig&) {
               return output::GateResultAsJson(result);
             }},
      Format{"gate_junit", &Options::gate_junit, output::IsGateJunit, output::GateResultAsJunit}};

  const Options& options_;
  std::vector<const Format*> claimed_;
};

std::optional<analysis::SplitShare> SplitUnder(const std::string& prefix) {
  const std::optional<state::CampaignRecord> record =
      state::ReadCampaignRecord(state::Workdir(prefix), output::Console());
  if (!record || record->seeds == 0) return std::nullopt;
  return analysis::SplitShare{record->seeds_split + record->seeds_differing, record->seeds};
}

// Returns 0 if it came to its end, which no death of a model may keep it from. A finding without a
// file would slip past the gate, so the caps must leave one for every bucket, and for its largest
// margin where that decides.
int SearchAfresh(Options options) {
  options.error_exitcode = 0;
  if (options.fork + options.jobs == 0) options.fork = 1;
  if (!options.max_artifacts) options.max_artifacts = 0;
  if (options.gate_margin > 0 && options.max_per_bucket == Options().max_per_bucket)
    options.max_per_bucket = 0;
  return Fuzz(options);
}

// Why the campaign under a prefix shows no search of these models, or nothing.
std::string FaultOfSearch(const std::string& prefix, const supervise::Replayed& replayed) {
  const std::optional<state::CampaignRecord> record =
      state::ReadCampaignRecord(state::Workdir(prefix));
  if (!record) {
    const bool shown = !replayed.findings.empty() &&
                       std::ranges::all_of(replayed.findings, [](const analysis::Rechecked& one) {
                         return one.state == analysis::Rechecked::State::kHolds;
                       });
    return shown ? "" : prefix + " holds no record of a search of these models";
  }
  if (record->models_hash != replayed.models_hash) {
    return fmt::format("the search in {} was of other models or versions ({})", prefix,
                       fmt::join(record->models, ", "));
  }
  if (record->Tried() > 0) return "";
  return record->seeds_differing == record->seeds
             ? "the search tried nothing, since the models differ on every seed"
             : "the search tried nothing, since the seeds used up its limit";
}

// The search's own verdicts rest on all seeds. Artifacts can only add a fault that it did not meet.
state::Verdicts VerdictsAfterSearch(const std::string& prefix, const supervise::Replayed& found,
                                    const state::Verdicts& of_old) {
  state::Verdicts verdicts = found.verdicts;
  state::JoinVerdicts(of_old, verdicts);
  const std::optional<state::CampaignRecord> record =
      state::ReadCampaignRecord(state::Workdir(prefix));
  if (!record || record->models_hash != found.models_hash || record->verdicts.empty())
    return verdicts;
  state::Verdicts all = record->verdicts;
  for (size_t i = 0; i < std::min(all.size(), verdicts.size()); ++i) {
    if (verdicts[i].word >= state::VerdictWord::kDifferent && verdicts[i].word > all[i].word)
      all[i] = verdicts[i];
  }
  return all;
}

// The campaign of -gate_new may have run under milder limits than the gate has.
void ApplyLimits(const config::VerdictConfig& limits, state::ModelVerdict& verdict) {
  if (verdict.word == state::VerdictWord::kHealthy &&
      100.0 * verdict.changed > limits.max_changed * verdict.seeds) {
    verdict.word = state::VerdictWord::kLossy;
    verdict.sentence = fmt::format("More than {}% of the untouched seeds change their answer.",
                                   limits.max_changed);
  }
  verdict.flips_pass &= !verdict.fails() && limits.fail_on == "verdict";
}

// Artifacts alone cannot show that a twin has stopped losing too much on its seeds, or that a fault
// without an artifact is gone.
void KeepUntestedVerdicts(bool same_models, analysis::GateEvidence& evidence) {
  for (size_t i = 0; i < std::min(evidence.verdicts.size(), evidence.old_verdicts.size()); ++i) {
    const state::ModelVerdict& old = evidence.old_verdicts[i];
    state::ModelVerdict& now = evidence.verdicts[i];
    if (now.fails() || old.causes.empty()) continue;
    const bool needs_seeds = now.word == state::VerdictWord::kUnknown ||
                             std::ranges::count(old.causes, state::VerdictCause::Kind::kShape,
                                                &state::VerdictCause::kind) > 0;
    if (same_models && (needs_seeds || old.word == state::VerdictWord::kLossy)) {
      now = old;
    } else if (needs_seeds && old.causes[0].kind != state::VerdictCause::Kind::kFailure) {
      evidence.search_fault =
          fmt::format("{} was {}, and only a search with seeds can show that it is mended",
                      old.model, ToString(old.word));
    }
  }
}

// Returns the prefix of the fresh findings, if there are to be any.
std::optional<std::string> CheckFlags(const Options& options, const std::string& old) {
  for (const Path output : {options.report, options.export_path}) ProtectOld(old, output);
  if (Searches(options)) {
    CheckSearch(options, old);
    ProtectOld(old, state::Workdir(options.artifact_prefix).Log());
    if (!options.paths.empty()) ProtectOld(old, options.paths[0]);
    CheckTriage(options);
    return options.artifact_prefix;
  }
  if (!options.gate_new.empty()) return FindPrefix("gate_new", options.gate_new);
  if (options.gate_max_split || options.gate_fail == "new") {
    throw InputError("-{} needs a search: name seeds and a limit, or -gate_new=FOLDER.",
                     options.gate_max_split ? "gate_max_split" : "gate_fail=new");
  }
  return std::nullopt;
}

// No model runs in this process. Nothing if a signal came.
std::optional<analysis::GateResult> RunGate(const Options& options) {
  const std::string old = FindPrefix("gate", options.gate);
  const std::optional<std::string> fresh = CheckFlags(options, old);
  const size_t models = config::SpecOf(options).models.size();
  const std::vector<analysis::Acceptance> accepted =
      options.gate_accept.empty() ? std::vector<analysis::Acceptance>()
                                  : analysis::ReadAccepted(options.gate_accept, models);
  const std::optional<supervise::Replayed> replayed =
      supervise::ReplayForGate(RunOf(options), state::Workdir(old));
  if (!replayed) return std::nullopt;
  const auto record =
      state::ReadCampaignRecord(state::Workdir(old)).value_or(state::CampaignRecord());
  analysis::GateEvidence evidence{.verdicts = replayed->verdicts,
                                  .old_verdicts = record.verdicts,
                                  .max_changed = options.max_changed,
                                  .old = replayed->findings,
                                  .old_split = SplitUnder(old),
                                  .fatal = replayed->fatal};
  if (!fresh) KeepUntestedVerdicts(record.models_hash == replayed->models_hash, evidence);
  if (!fresh || !evidence.fatal.empty()) return analysis::Decide(evidence, accepted, options);

  const int code = Searches(options) ? SearchAfresh(options) : 0;
  if (code == config::kExitInterrupted) return std::nullopt;
  const std::optional<supervise::Replayed> found =
      supervise::ReplayForGate(RunOf(options), state::Workdir(*fresh));
  if (!found) return std::nullopt;
  evidence.fresh = found->findings;
  evidence.split = SplitUnder(*fresh);
  evidence.verdicts = VerdictsAfterSearch(*fresh, *found, replayed->verdicts);
  for (state::ModelVerdict& verdict : evidence.verdicts) ApplyLimits(options, verdict);
  evidence.search_fault = FaultOfSearch(*fresh, *found);
  if (code != 0 && !state::AnyUnknown(evidence.verdicts))
    evidence.search_fault = fmt::format("the search broke off with exit code {}", code);
  if (evidence.search_fault.empty() && options.gate_max_split && !evidence.split) {
    throw InputError("-gate_max_split needs the count of seeds in {}, which is missing.",
                     state::Workdir(*fresh).Record().string());
  }
  return analysis::Decide(evidence, accepted, options);
}

// Explains, reports on and exports what the search found. Returns 0 unless that fails.
int TriageFresh(Options options) {
  if (!Searches(options) || !WantsTriage(options)) return 0;
  options.paths.clear();
  options.verdicts_said = true;
  options.error_exitcode = 0;
  return supervise::RunInWorker(
      RunOf(options), [&](const config::RunConfig&) { return Triage(options); },
      [](const supervise::CrashCause&) { return false; });
}

}  // namespace

int Gate(const Options& options) {
  ResultFiles outputs(options);
  std::optional<analysis::GateResult> result;
  try {
    outputs.Claim();
    result = RunGate(options);
  } catch (const InputError& error) {
    outputs.Write(analysis::Unfinished(state::WithRelativePaths(error.what()), options));
    throw;
  }
  if (!result) return config::kExitInterrupted;
  outputs.Write(*result);
  const int triage = TriageFresh(options);
  output::PrintGateResult(*result, options);
  if (result->rejected && options.error_exitcode != 0) return options.error_exitcode;
  return result->unchecked.empty() ? triage : config::kExitBadInput;
}

}  // namespace dxp::inline cli
