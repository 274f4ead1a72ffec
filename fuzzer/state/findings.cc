#include "fuzzer/state/findings.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/state/provenance.h"

namespace dxp::state {
namespace {

Caps CapsOf(const config::StoreConfig& config) {
  constexpr size_t kUsualTotal = 1000;
  return {config.max_per_bucket,
          config.max_artifacts.value_or(config.max_per_bucket == 0 ? 0 : kUsualTotal)};
}

bool IsArtifact(const Path& file, const Harness& harness) try {
  const Input input = harness.Read(file);
  return input.origin.rule.constraint != "none" || Encode(input, harness.space) == ReadFile(file);
} catch (const InputError&) {
  return false;
}

}  // namespace

void ArtifactWriter::AddArtifact(const Path& file, std::string bytes, const Path& log,
                                 std::string line, std::function<void()> announce) {
  const std::scoped_lock lock(mutex_);
  batch_.artifacts[file] = std::move(bytes);
  batch_.logs[log].push_back(std::move(line));
  batch_.announcements.push_back(std::move(announce));
}

void ArtifactWriter::AddCount(const Path& journal, std::string line) {
  const std::scoped_lock lock(mutex_);
  batch_.journals[journal].push_back(std::move(line));
}

// In this order, a log never names a file that is missing, and a journal has its log.
void ArtifactWriter::Flush() {
  const std::scoped_lock lock(mutex_);
  const Batch batch = std::exchange(batch_, {});
  WriteFiles(batch.artifacts);
  for (const auto* files : {&batch.logs, &batch.journals}) {
    for (const auto& [file, lines] : *files)
      AppendLine(file, fmt::to_string(fmt::join(lines, "\n")));
  }
  for (const auto& announce : batch.announcements) announce();
}

void ArtifactWriter::FlushIfDue() {
  throttle_.IfDue([&] { Flush(); });
}

Findings::Findings(config::StoreConfig config, const Harness& harness, Messages messages,
                   Guard guard)
    : config_(std::move(config)),
      workdir_(config_.artifact_prefix, config_.corpus),
      messages_(std::move(messages)),
      harness_(harness),
      guard_(guard),
      provenance_(Provenance(harness)),
      provenance_line_(ToLine(provenance_)),
      counted_(workdir_.CountedStem()),
      mutants_(CapsOf(config_)),
      untouched_(CapsOf(config_)) {
  if (config_.read_only) return;
  PrepareFolderOf(workdir_.Log());
  if (config_.exact_artifact_path.empty()) return;
  PrepareFolderOf(config_.exact_artifact_path);
  CheckExactPath(config_.exact_artifact_path, harness);
}

std::string Findings::Claim() {
  if (guard_ == Guard::kLease && !lease_)
    lease_ = std::make_unique<Lease>(workdir_.LeaseFile(), config_.shard.Suffix());
  if (lease_) lease_->Check();
  std::string suffix = lease_ ? lease_->suffix() : config_.shard.Suffix();
  if (std::exchange(claimed_, true)) return suffix;
  if (suffix != config_.shard.Suffix()) {
    messages_.info(fmt::format("another process is writing to {}, so this one logs to {}.",
                               workdir_.Log().string(), workdir_.Log(suffix).string()));
  }
  SweepTemporaries(workdir_.Log().parent_path());
  MendLog(workdir_.Log(suffix));
  if (lease_) {
    Refresh();
    own_log_ = workdir_.Log(suffix);
  }
  return suffix;
}

Buckets::Novelty Findings::Record(const Finding& finding) {
  const bool untouched = finding.untouched();
  NoteExample(finding);
  if (!untouched && config_.max_findings > 0 && found_now_ >= config_.max_findings) return {};
  Buckets& buckets = untouched ? untouched_ : mutants_;
  const std::string bucket = finding.Bucket();
  const uint64_t seed = finding.input.origin.root->hash;
  const float margin = finding.confirmed.verdict.margin;
  if (!config_.read_only && !buckets.Has(seed, bucket)) CatchUp(seed);
  const Buckets::Novelty novelty = buckets.Count(seed, bucket);
  if (!novelty.finding) return novelty;
  const std::optional<int> true_label = label(finding);
  found_now_ += untouched ? 0 : 1;

  const bool exact = !config_.exact_artifact_path.empty();
  if (config_.read_only || (exact && untouched)) return novelty;
  if (exact || buckets.Admits(bucket, margin)) {
    Save(finding, true_label);
  } else if (!untouched) {
    writer_.AddCount(counted_.Own(Claim()), CountedFindings::Line(seed, bucket));
  }
  FlushIfDue();
  return novelty;
}

void Findings::NoteExample(const Finding& finding) {
  const Confirmed& confirmed = finding.confirmed;
  BucketExample& example = examples_[finding.Bucket()];
  (confirmed.verdict.kind == Verdict::Kind::kError ? example.error : example.node) =
      confirmed.detail;
}

std::string Findings::RecordWitness(const Finding& finding) {
  NoteExample(finding);
  const Path file = workdir_.Artifact(Encode(finding.input, harness_.space), harness_.space);
  if (saved_.contains(file)) return file.filename();
  if (config_.read_only || !config_.exact_artifact_path.empty()) return "";
  Save(finding, finding.confirmed.layer ? std::nullopt : label(finding));
  return file.filename();
}

void Findings::Save(const Finding& finding, std::optional<int> true_label) {
  std::string bytes = Encode(finding.input, harness_.space);
  const Path log = workdir_.Log(Claim());
  Path file = workdir_.Artifact(bytes, harness_.space);
  std::string name = file.filename();
  if (!config_.exact_artifact_path.empty()) {
    file = config_.exact_artifact_path;
    name = std::filesystem::proximate(file, std::filesystem::absolute(log).parent_path());
    worst_.reset();  // Its file is about to be replaced.
  }
  counted_.Clear(name);
  writer_.AddArtifact(file, std::move(bytes), log,
                      WriteLogLine(finding, name, harness_, provenance_line_, true_label),
                      [this, finding, file] { on_saved(finding, file); });
  Learn({file,
         {name, finding.untouched(), finding.input.origin.root->hash, finding.Bucket(),
          finding.confirmed.verdict.margin}},
        &finding);
}

std::string Findings::Logs() const {
  const std::vector<Path> logs = workdir_.Logs();
  return logs.size() == 1 ? logs[0] : workdir_.Log(logs.empty() ? "" : "*");
}

void Findings::Resume(const Rejudge& rejudge) {
  for (const Path& log : workdir_.Logs()) {
    try {
      logs_[log].Read(log);
      ResumeLog(log, rejudge);
    } catch (const InputError&) {
      if (!config_.read_only) throw;
    }
  }
  for (config::Shard shard{0, config_.shard.count}; shard.index < shard.count; ++shard.index)
    logs_.try_emplace(workdir_.Log(shard.Suffix()));
  Refresh();
  // A run that finds nothing leaves nothing in the working folder, even if it is killed.
  if (!config_.read_only && (!config_.artifact_prefix.empty() || !workdir_.Logs().empty())) Claim();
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
  const bool runs_programs = std::ranges::any_of(harness_.models, [](const auto& model) {
    return IsCommand(model->info().source) || IsInMemory(model->info().source);
  });
  const bool in_doubt = !changes.empty() || runs_programs || IsFatalBucket(line.bucket);
  const std::optional<Finding> finding = in_doubt && rejudge ? rejudge(logged) : std::nullopt;
  if (!finding) return Learn(logged, nullptr, same_rule);
  if (!finding->holds()) {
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
  for (const Path& log : workdir_.Logs()) logs_.try_emplace(log);
  Follow();
  counted_.Find();
  counted_.Read([&](uint64_t seed, const std::string& bucket) { Learn(seed, bucket); });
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
        continue;  // Another's mistake does not end this run. The next start names it.
      }
    }
  }
  counted_.Read([&](uint64_t seed, const std::string& bucket) { Learn(seed, bucket); });
}

// No other shard searches this one's seeds, so for them only the caps need fresh figures.
void Findings::CatchUp(uint64_t seed) {
  refreshing_.IfDue([&] { Refresh(); });
  if (config_.shard.count > 1 && config_.shard.Holds(seed)) {
    following_.IfDue([&] { Follow(); });
  } else {
    Follow();
  }
}

void Findings::Learn(const Logged& logged, const Finding* finding, bool same_rule) {
  const LogLine& line = logged.line;
  if (!lines_.insert(Hash(line.artifact + line.bucket) ^ line.seed).second) return;
  if (finding != nullptr) NoteExample(*finding);
  BucketExample& example = examples_[line.bucket];
  if (example.artifact.empty()) example.artifact = line.artifact;
  for (const auto& [field, text] : {std::pair{"node", &example.node}, {"error", &example.error}}) {
    if (text->empty() && line.fields.contains(field) && line.fields[field].is_string())
      *text = line.fields[field];
  }
  if (!IsFatalBucket(line.bucket)) saved_[logged.file] = line.margin;
  // It splits no seed, and its cause is in the verdict.
  if (line.bucket.starts_with("layer:")) return;

  if (line.untouched) {
    untouched_.Count(line.seed, line.bucket);
  } else {
    Learn(line.seed, line.bucket);
    counted_.NoteArtifact(line.artifact + (same_rule ? "" : RuleHash(provenance_)));
  }
  (line.untouched ? untouched_ : mutants_).NoteFile(line.bucket, line.margin);
  const auto rank = [](const LogLine& one) { return std::pair(!one.untouched, one.margin); };
  if (worst_ && rank(line) <= rank(worst_->logged.line)) return;
  worst_ = {logged, finding != nullptr ? std::optional(*finding) : std::nullopt};
}

void Findings::Learn(uint64_t seed, const std::string& bucket) {
  examples_.try_emplace(bucket);
  const Buckets::Novelty novelty = mutants_.Count(seed, bucket);
  if (novelty.finding) on_learned(seed, novelty);
}

void CheckExactPath(const Path& file, const Harness& harness) {
  if (IsVacant(file) || IsArtifact(file, harness)) return;
  throw InputError(
      "{} is no artifact for these models, and is left as it is. Name another "
      "-exact_artifact_path.",
      file.string());
}

}  // namespace dxp::state
