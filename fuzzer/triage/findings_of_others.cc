// The part of Findings that reads what earlier runs and other processes have logged.

#include "corpus/hash.h"
#include "corpus/state_files.h"
#include "corpus/text.h"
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

void Findings::Resume() {
  const Json now = Json::parse(provenance_);
  for (const Path& log : FindLogs()) {
    logs_[log].Read(log);
    size_t number = 0;
    for (const std::string& text : ReadLog(log)) {
      if (++number; Trim(text).empty()) continue;
      const LogLine line = ReadLogLine(text, log, number);
      if (!SameModels(line.fields, now)) {
        const bool same_names = ModelNames(line.fields) == ModelNames(now);
        throw InputError(
            "{} holds findings for {} {}. Use another -artifact_prefix.", log.string(),
            same_names ? "other versions of" : "other models:", ModelNames(line.fields));
      }
      Learn(line);
    }
  }
  for (Shard shard{0, options_.shard.count}; shard.index < shard.count; ++shard.index)
    logs_.try_emplace(LogOf(shard.Suffix()));
  Refresh();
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
        if (SameModels(line.fields, Json::parse(provenance_))) Learn(line);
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

void Findings::Learn(const LogLine& line) {
  if (!lines_.insert(Hash(line.artifact + line.bucket) ^ line.seed).second) return;
  if (line.untouched) {
    untouched_.Count(line.seed, line.bucket);
  } else {
    Learn(line.seed, line.bucket);
    journals_.NoteArtifact(line.artifact);
  }
  (line.untouched ? untouched_ : mutants_).NoteFile(line.bucket, line.margin);
}

void Findings::Learn(uint64_t seed, const std::string& bucket) {
  const Buckets::Novelty novelty = mutants_.Count(seed, bucket);
  if (novelty.finding) on_learned(seed, novelty);
}

}  // namespace dxp
