// The part of Findings that reads what earlier runs and other processes have logged.

#include "corpus/base/hash.h"
#include "corpus/base/shared_files.h"
#include "corpus/base/text.h"
#include "fuzzer/process/death.h"
#include "fuzzer/triage/findings.h"
#include "fuzzer/triage/log_format.h"
#include "fuzzer/triage/provenance.h"

namespace dxp {

Path Findings::LogOf(const std::string& suffix) const {
  return options_.artifact_prefix + "findings" + suffix + ".jsonl";
}

std::vector<Path> Findings::FindLogs() const {
  return FilesOfShards(options_.artifact_prefix + "findings", ".jsonl");
}

std::string Findings::Logs() const {
  const std::vector<Path> logs = FindLogs();
  return logs.size() == 1 ? logs[0] : LogOf(logs.empty() ? "" : "*");
}

void Findings::Resume(const Rejudge& rejudge) {
  for (const Path& log : FindLogs()) {
    try {
      logs_[log].Read(log);
      ResumeLog(log, rejudge);
    } catch (const InputError&) {
      if (!options_.dry()) throw;
    }
  }
  for (Shard shard{0, options_.shard.count}; shard.index < shard.count; ++shard.index)
    logs_.try_emplace(LogOf(shard.Suffix()));
  Refresh();
  // A run that finds nothing leaves nothing in the working folder, even if it is killed.
  if (!options_.dry() && (!options_.artifact_prefix.empty() || !FindLogs().empty())) Claim();
}

void Findings::ResumeLog(const Path& log, const Rejudge& rejudge) {
  size_t number = 0;
  for (const std::string& text : ReadLog(log)) {
    if (++number; Trim(text).empty()) continue;
    const LogLine line = ReadLogLine(text, log, number);
    if (!SameModels(line.fields, provenance_)) {
      const bool same_names = ModelNames(line.fields) == ModelNames(provenance_);
      throw InputError("{} holds findings for {} {}. Use another -artifact_prefix.", log.string(),
                       same_names ? "other versions of" : "other models:", ModelNames(line.fields));
    }
    ResumeLine({log.parent_path() / line.artifact, line}, rejudge);
  }
}

void Findings::ResumeLine(Logged logged, const Rejudge& rejudge) {
  LogLine& line = logged.line;
  const std::vector<std::string> changes = Changes(line.fields, provenance_);
  const bool same_rule = changes.empty() || RuleChanges(line.fields, provenance_).empty();
  // A program may have changed in files that its hash does not cover, and a hang ends with a limit.
  const bool runs_programs = std::ranges::any_of(
      harness_.models, [](const auto& model) { return IsCommand(model->info().source); });
  const bool in_doubt = !changes.empty() || runs_programs || IsFatalBucket(line.bucket);
  const std::optional<Finding> finding = in_doubt && rejudge ? rejudge(logged) : std::nullopt;
  if (!finding) return Learn(logged, nullptr, same_rule);
  if (!finding->confirmed.verdict.is_finding()) {
    ++rejudged_.lapsed;
    if (rejudged_.change.empty() && !changes.empty()) rejudged_.change = changes[0];
    return;
  }
  rejudged_.holding += changes.empty() ? 0 : 1;
  line.bucket = finding->Bucket();
  line.margin = finding->confirmed.verdict.margin;
  Learn(logged, &*finding, same_rule);
}

void Findings::Refresh() {
  for (const Path& log : FindLogs()) logs_.try_emplace(log);
  Follow();
  journals_.Find();
  journals_.Read([&](uint64_t seed, const std::string& bucket) { Learn(seed, bucket); });
}

void Findings::Follow() {
  for (auto& [log, tail] : logs_) {
    if (log == own_log_) continue;
    for (const std::string& text : tail.Read(log)) {
      try {
        const LogLine line = ReadLogLine(text, log, 0);
        if (SameModels(line.fields, provenance_) && RuleChanges(line.fields, provenance_).empty())
          Learn({log.parent_path() / line.artifact, line}, nullptr);
      } catch (const InputError&) {
        continue;  // Another's slip does not end this run. The next start names it.
      }
    }
  }
  journals_.Read([&](uint64_t seed, const std::string& bucket) { Learn(seed, bucket); });
}

// No other shard searches this one's seeds, so for them only the caps need fresh figures.
void Findings::CatchUp(uint64_t seed) {
  refreshing_.IfDue([&] { Refresh(); });
  if (options_.shard.count > 1 && options_.shard.Holds(seed)) {
    following_.IfDue([&] { Follow(); });
  } else {
    Follow();
  }
}

void Findings::Learn(const Logged& logged, const Finding* finding, bool same_rule) {
  const LogLine& line = logged.line;
  if (!lines_.insert(Hash(line.artifact + line.bucket) ^ line.seed).second) return;
  if (line.untouched) {
    untouched_.Count(line.seed, line.bucket);
  } else {
    Learn(line.seed, line.bucket);
    journals_.NoteArtifact(line.artifact + (same_rule ? "" : RuleHash(provenance_)));
  }
  (line.untouched ? untouched_ : mutants_).NoteFile(line.bucket, line.margin);
  const auto rank = [](const LogLine& one) { return std::pair(!one.untouched, one.margin); };
  if (worst_ && rank(line) <= rank(worst_->logged.line)) return;
  worst_ = {logged, finding != nullptr ? std::optional(*finding) : std::nullopt};
}

void Findings::Learn(uint64_t seed, const std::string& bucket) {
  const Buckets::Novelty novelty = mutants_.Count(seed, bucket);
  if (novelty.finding) on_learned(seed, novelty);
}

}  // namespace dxp
