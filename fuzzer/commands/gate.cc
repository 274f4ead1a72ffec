#include "corpus/base/text.h"
#include "fuzzer/commands/commands.h"
#include "fuzzer/commands/outputs.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/gate/outputs.h"
#include "fuzzer/process/worker.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/findings_log.h"

namespace dxp {
namespace {

bool Searches(const Options& options) {
  return !options.paths.empty() || !options.seed_inputs.empty();
}

bool SamePrefix(const std::string& one, const std::string& other) {
  return IsWithin(one + "findings.jsonl", other + "findings.jsonl");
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
  if (SamePrefix(options.artifact_prefix, old))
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
        ProtectOld(PrefixOf(options_.gate), file);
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
    Write(Unfinished("the gate did not finish"));
    if (refusal) std::rethrow_exception(refusal);
  }

  void Write(const GateRuling& ruling) const {
    for (const Format* format : claimed_)
      WriteFile(options_.*format->file, format->encode(ruling, options_));
  }

 private:
  struct Format {
    const char* flag;
    std::string GateOptions::* file;
    bool (*is_ours)(const std::string&);
    std::string (*encode)(const GateRuling&, const Options&);
  };
  static constexpr std::array kFormats = {
      Format{"gate_json", &GateOptions::gate_json, IsRulingJson, RulingAsJson},
      Format{"gate_junit", &GateOptions::gate_junit, IsRulingJunit, RulingAsJunit}};

  const Options& options_;
  std::vector<const Format*> claimed_;
};

std::optional<SplitShare> SplitUnder(const std::string& prefix) {
  const std::optional<CampaignRecord> record = ReadCampaignRecord(prefix, Console());
  if (!record || record->seeds == 0) return std::nullopt;
  return SplitShare{record->seeds_split + record->seeds_differing, record->seeds};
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
  return Supervise(options);
}

// Why the campaign under a prefix shows no search of these models, or nothing.
std::string FaultOfSearch(const std::string& prefix, const Replayed& replayed) {
  const std::optional<CampaignRecord> record = ReadCampaignRecord(prefix);
  if (!record) {
    const bool shown = !replayed.findings.empty() &&
                       std::ranges::all_of(replayed.findings, [](const Rechecked& one) {
                         return one.state == Rechecked::State::kHolds;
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

// Returns the prefix of the fresh findings, if there are to be any.
std::optional<std::string> CheckFlags(const Options& options, const std::string& old) {
  for (const Path output : {options.report, options.export_path}) ProtectOld(old, output);
  if (Searches(options)) {
    CheckSearch(options, old);
    ProtectOld(old, LogPath(options.artifact_prefix));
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
std::optional<GateRuling> RunGate(const Options& options) {
  const std::string old = FindPrefix("gate", options.gate);
  const std::optional<std::string> fresh = CheckFlags(options, old);
  const size_t models = SpecOf(options).models.size();
  const std::vector<Acceptance> accepted = options.gate_accept.empty()
                                               ? std::vector<Acceptance>()
                                               : ReadAccepted(options.gate_accept, models);
  const std::optional<Replayed> replayed = Recheck(options, old);
  if (!replayed) return std::nullopt;
  GateEvidence evidence{
      .old = replayed->findings, .old_split = SplitUnder(old), .fatal = replayed->fatal};
  if (!fresh || !evidence.fatal.empty()) return Decide(evidence, accepted, options);

  const int code = Searches(options) ? SearchAfresh(options) : 0;
  if (code == kExitInterrupted) return std::nullopt;
  const std::optional<Replayed> found = Recheck(options, *fresh);
  if (!found) return std::nullopt;
  evidence.fresh = found->findings;
  evidence.split = SplitUnder(*fresh);
  evidence.search_fault = code != 0 ? fmt::format("the search broke off with exit code {}", code)
                                    : FaultOfSearch(*fresh, *found);
  if (evidence.search_fault.empty() && options.gate_max_split && !evidence.split) {
    throw InputError("-gate_max_split needs the count of seeds in {}, which is missing.",
                     CampaignRecordPath(*fresh).string());
  }
  return Decide(evidence, accepted, options);
}

// Explains, reports on and exports what the search found. Returns 0 unless that fails.
int TriageFresh(Options options) {
  if (!Searches(options) || !WantsTriage(options)) return 0;
  options.paths.clear();
  options.error_exitcode = 0;
  return RunInWorker(options, Triage, [](const Ruling&) { return false; });
}

}  // namespace

int Gate(const Options& options) {
  ResultFiles outputs(options);
  std::optional<GateRuling> ruling;
  try {
    outputs.Claim();
    ruling = RunGate(options);
  } catch (const InputError& error) {
    outputs.Write(Unfinished(error.what()));
    throw;
  }
  if (!ruling) return kExitInterrupted;
  outputs.Write(*ruling);
  const int triage = TriageFresh(options);
  PrintRuling(*ruling, options);
  if (ruling->rejected && options.error_exitcode != 0) return options.error_exitcode;
  return ruling->unchecked.empty() ? triage : kExitBadInput;
}

}  // namespace dxp
