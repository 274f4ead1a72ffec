#include "fuzzer/triage/findings.h"

#include <unistd.h>

#include "corpus/formats/formats.h"
#include "corpus/base/files.h"
#include "fuzzer/report/console.h"
#include "fuzzer/triage/log_format.h"
#include "fuzzer/triage/provenance.h"

namespace dxp {
namespace {

Caps CapsOf(const Options& options) {
  constexpr size_t kUsualTotal = 1000;
  return {options.max_per_bucket,
          options.max_artifacts.value_or(options.max_per_bucket == 0 ? 0 : kUsualTotal)};
}

// A folder that cannot be written must not wait for the first finding to say so.
void PrepareFolderOf(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  CreateFolder(folder);
  if (access(folder.c_str(), W_OK) == 0) return;
  throw InputError("cannot write findings to {}: {}.", folder.string(),
                   std::generic_category().message(errno));
}

}  // namespace

Findings::Findings(const Options& options, const Harness& harness, const Path& state, Guard guard)
    : options_(options),
      harness_(harness),
      guard_(guard),
      provenance_(Provenance(harness)),
      provenance_line_(ToLine(provenance_)),
      journals_(state.empty() ? Path(options.artifact_prefix + ".counted-") : state / "counted-"),
      mutants_(CapsOf(options)),
      untouched_(CapsOf(options)) {
  if (options.dry()) return;
  PrepareFolderOf(LogOf(""));
  if (options.exact_artifact_path.empty()) return;
  PrepareFolderOf(options.exact_artifact_path);
  CheckExactPath(options.exact_artifact_path, harness);
}

std::string Findings::Claim() {
  if (guard_ == Guard::kLease && !lease_)
    lease_ = std::make_unique<Lease>(options_.artifact_prefix + ".lease", options_.shard.Suffix());
  if (lease_) lease_->Check();
  std::string suffix = lease_ ? lease_->suffix() : options_.shard.Suffix();
  if (std::exchange(claimed_, true)) return suffix;
  if (suffix != options_.shard.Suffix()) {
    Say("INFO: another process is writing to {}, so this one logs to {}.", LogOf("").string(),
        LogOf(suffix).string());
  }
  SweepTemporaries(LogOf("").parent_path());
  MendLog(LogOf(suffix));
  if (lease_) {
    Refresh();
    own_log_ = LogOf(suffix);
  }
  return suffix;
}

Buckets::Novelty Findings::Record(const Finding& finding) {
  const bool untouched = finding.untouched();
  if (!untouched && options_.max_findings > 0 && found_now_ >= options_.max_findings) return {};
  Buckets& buckets = untouched ? untouched_ : mutants_;
  const std::string bucket = finding.Bucket();
  const uint64_t seed = finding.input.origin.root->hash;
  const float margin = finding.confirmed.verdict.margin;
  if (!options_.dry() && !buckets.Has(seed, bucket)) CatchUp(seed);
  const Buckets::Novelty novelty = buckets.Count(seed, bucket);
  if (!novelty.finding) return novelty;
  const std::optional<int> true_label = label(finding);
  found_now_ += untouched ? 0 : 1;

  const bool exact = !options_.exact_artifact_path.empty();
  if (options_.dry() || (exact && untouched)) return novelty;
  if (exact || buckets.Admits(bucket, margin)) {
    Save(finding, true_label);
  } else if (!untouched) {
    writer_.AddCount(journals_.Own(Claim()), Journals::Line(seed, bucket));
  }
  FlushIfDue();
  return novelty;
}

void Findings::Save(const Finding& finding, std::optional<int> true_label) {
  std::string bytes = Encode(finding.input, harness_.space);
  const Path log = LogOf(Claim());
  Path file = options_.artifact_prefix + "crash-" + FileName(bytes, harness_.space);
  std::string name = file.filename();
  if (!options_.exact_artifact_path.empty()) {
    file = options_.exact_artifact_path;
    name = std::filesystem::proximate(file, std::filesystem::absolute(log).parent_path());
    worst_.reset();  // Its file is about to be replaced.
  }
  journals_.Clear(name);
  std::function<void()> announce = [] {};
  if (!finding.untouched())
    announce = [this, saved = SavedFinding{finding, file}] { on_saved(saved); };
  writer_.AddArtifact(file, std::move(bytes), log,
                      WriteLogLine(finding, name, harness_, provenance_line_, true_label),
                      std::move(announce));
  Learn({file,
         {name, finding.untouched(), finding.input.origin.root->hash, finding.Bucket(),
          finding.confirmed.verdict.margin}},
        &finding);
}

}  // namespace dxp
