#include "corpus/text.h"
#include "fuzzer/commands/commands.h"
#include "fuzzer/commands/outputs.h"
#include "fuzzer/commands/setup.h"
#include "fuzzer/gate/outputs.h"
#include "fuzzer/report/campaign_record.h"
#include "fuzzer/report/console.h"
#include "fuzzer/watch.h"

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
    throw InputError("-runs=0 saves nothing for the gate to check. -runs=1 judges only the seeds.");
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
void ProtectOld(const Options& options, const std::string& old) {
  if (!old.ends_with('/') || IsWithin(".", old)) return;
  std::vector<Path> outputs = {options.gate_json, options.gate_junit, options.report,
                               options.export_path};
  if (Searches(options)) outputs.emplace_back(options.artifact_prefix + "findings.jsonl");
  if (!options.paths.empty()) outputs.push_back(options.paths[0]);
  for (const Path& path : outputs) {
    if (path.empty() || !IsWithin(path, old)) continue;
    throw InputError("the gate never changes {}, so it cannot write {}. Name another place.", old,
                     path.string());
  }
}

std::optional<SplitShare> SplitUnder(const std::string& prefix) {
  const std::optional<CampaignRecord> record = ReadCampaignRecord(prefix, Console());
  if (!record || record->seeds == 0) return std::nullopt;
  return SplitShare{record->seeds_split + record->seeds_differing, record->seeds};
}

// Returns 0 if it came to its end. A finding without a file would slip past the gate, so the caps
// must leave one for every bucket, and for its largest margin where that decides.
int SearchAfresh(Options options) {
  options.gate.clear();
  options.error_exitcode = 0;
  if (!options.max_artifacts) options.max_artifacts = 0;
  if (options.gate_margin > 0 && options.max_per_bucket == Options().max_per_bucket)
    options.max_per_bucket = 0;
  return RunCommand(options);
}

}  // namespace

int Gate(const Options& options) {
  const std::string old = FindPrefix("gate", options.gate);
  std::optional<std::string> fresh;
  if (Searches(options)) {
    CheckSearch(options, old);
    fresh = options.artifact_prefix;
  } else if (!options.gate_new.empty()) {
    fresh = FindPrefix("gate_new", options.gate_new);
  } else if (options.gate_max_split || options.gate_fail == "new") {
    throw InputError("-{} needs a search: name seeds and a limit, or -gate_new=FOLDER.",
                     options.gate_max_split ? "gate_max_split" : "gate_fail=new");
  }
  ProtectOld(options, old);
  const std::vector<ModelSpec> models = SpecOf(options).models;
  const std::vector<Acceptance> accepted = options.gate_accept.empty()
                                               ? std::vector<Acceptance>()
                                               : ReadAccepted(options.gate_accept, models.size());
  if (!options.gate_json.empty()) PrepareOutput(options, "gate_json", options.gate_json);
  if (!options.gate_junit.empty()) PrepareOutput(options, "gate_junit", options.gate_junit);

  const auto replayed = Recheck(options, old);
  if (!replayed) return kExitInterrupted;
  if (replayed->empty() && !fresh)
    Say("WARNING: {} holds no findings, so no model was run.", options.gate);
  GateEvidence evidence{.old = *replayed, .old_split = SplitUnder(old)};
  if (Searches(options)) {
    if (const int code = SearchAfresh(options); code != 0) return code;
  }
  if (fresh) {
    evidence.fresh = Recheck(options, *fresh);
    if (!evidence.fresh) return kExitInterrupted;
    evidence.split = SplitUnder(*fresh);
    if (const size_t gone = std::ranges::count(*evidence.fresh, "", &Rechecked::bucket); gone > 0) {
      Say("WARNING: {} in {} do not hold, and are left out. Were they made with these models and "
          "flags?",
          Count(gone, "finding"), *fresh);
    }
  }
  if (options.gate_max_split && !evidence.split) {
    throw InputError("-gate_max_split needs the count of seeds in {}, which is missing.",
                     CampaignRecordPath(*fresh).string());
  }

  const Ruling ruling = Decide(evidence, accepted, options);
  if (!options.gate_json.empty()) WriteFile(options.gate_json, RulingAsJson(ruling, options));
  if (!options.gate_junit.empty()) WriteFile(options.gate_junit, RulingAsJunit(ruling, options));
  PrintRuling(ruling, options);
  return ruling.failures.empty() ? 0 : options.error_exitcode;
}

}  // namespace dxp
