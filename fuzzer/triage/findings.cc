#include "fuzzer/triage/findings.h"

#include <unistd.h>

#include <charconv>

#include "corpus/formats/formats.h"
#include "corpus/hash.h"
#include "corpus/text.h"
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

Findings::Findings(const Options& options, const Harness& harness, Path state)
    : options_(options),
      harness_(harness),
      provenance_(ToLine(Provenance(harness))),
      state_(std::move(state)),
      mutants_(CapsOf(options)),
      untouched_(CapsOf(options)) {
  if (options.dry()) return;
  PrepareFolderOf(LogPath(options.artifact_prefix));
  if (!options.exact_artifact_path.empty()) PrepareFolderOf(options.exact_artifact_path);
  Resume();
}

void Findings::Resume() {
  const Path log = LogPath(options_.artifact_prefix);
  const Json now = Json::parse(provenance_);
  const std::vector<std::string> lines = ReadLog(log);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (Trim(lines[i]).empty()) continue;
    const LogLine line = ReadLogLine(lines[i], log, i + 1);
    if (!SameModels(line.fields, now)) {
      const bool same_names = ModelNames(line.fields) == ModelNames(now);
      throw InputError("{} holds findings for {} {}. Use another -artifact_prefix.", log.string(),
                       same_names ? "other versions of" : "other models:", ModelNames(line.fields));
    }
    Buckets& buckets = line.untouched ? untouched_ : mutants_;
    buckets.Count(line.seed, line.bucket);
    buckets.NoteFile(line.bucket, line.margin);
    if (!line.untouched && journal_.empty()) NameJournal(line.artifact);
  }
  MendLog(log);
  if (journal_.empty()) return;
  for (const std::string& line : ReadLines(journal_, /*repair=*/true)) {
    uint64_t seed = 0;
    const char* end = line.data() + line.size();
    const char* space = std::from_chars(line.data(), end, seed, 16).ptr;
    if (space != end) mutants_.Count(seed, std::string(space + 1, end));
  }
}

// The journal goes with one log, which is known by its first artifact wherever it is moved.
void Findings::NameJournal(const std::string& first_artifact) {
  if (!state_.empty()) journal_ = state_ / ("counted-" + Hex(Hash(first_artifact)));
}

Buckets::Novelty Findings::Record(const Finding& finding) {
  const bool untouched = finding.untouched();
  if (!untouched && options_.max_findings > 0 && found_now_ >= options_.max_findings) return {};
  Buckets& buckets = untouched ? untouched_ : mutants_;
  const std::string bucket = finding.Bucket();
  const uint64_t seed = finding.input.origin.root->hash;
  const float margin = finding.confirmed.verdict.margin;
  const Buckets::Novelty novelty = buckets.Count(seed, bucket);
  if (!novelty.finding) return novelty;
  found_now_ += untouched ? 0 : 1;

  const bool exact = !options_.exact_artifact_path.empty();
  if (options_.dry() || (exact && untouched)) return novelty;
  if (!exact && !buckets.Admits(bucket, margin)) {
    if (!untouched && !journal_.empty()) AppendLine(journal_, Hex(seed) + ' ' + bucket);
    return novelty;
  }
  const SavedFinding saved{finding, Save(finding)};
  buckets.NoteFile(bucket, margin);
  if (untouched) return novelty;
  if (!worst_ || margin > worst_->finding.confirmed.verdict.margin) worst_ = saved;
  on_saved(saved);
  return novelty;
}

// The artifact comes first, so that the log never names a file that is missing.
Path Findings::Save(const Finding& finding) {
  const std::string bytes = Encode(finding.input, harness_.space);
  const Path log = LogPath(options_.artifact_prefix);
  Path file = options_.artifact_prefix + "crash-" + FileName(bytes, harness_.space);
  std::string name = file.filename();
  if (!options_.exact_artifact_path.empty()) {
    file = options_.exact_artifact_path;
    name = std::filesystem::proximate(file, std::filesystem::absolute(log).parent_path());
  }
  WriteFile(file, bytes);
  if (!finding.untouched() && journal_.empty() && !state_.empty()) {
    NameJournal(name);
    WriteFile(journal_, "");
  }
  AppendLine(log, WriteLogLine(finding, name, harness_, provenance_));
  return file;
}

}  // namespace dxp
