
#include "fuzzer/engine/checkpoints.h"

#include "fuzzer/state/provenance.h"

namespace dxp::engine {
namespace {

double Rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

}  // namespace

Checkpoints::Checkpoints(Campaign& campaign, std::function<void(const Status&)> report)
    : campaign_(campaign),
      report_(std::move(report)),
      models_hash_(state::HashOfModels(state::Provenance(campaign.harness)["models"])) {
  const std::map<Path, state::CampaignRecord> records = ReadRecords(campaign.messages);
  for (const auto& [file, record] : records) {
    campaign.earlier_tries += record.Tried();
    if (record.rule_hash == campaign.rule_hash)
      state::JoinVerdicts(record.verdicts, campaign.earlier_verdicts);
    earlier_records_.push_back(record);
  }
  if (campaign.config.store.read_only) return;
  for (const auto& [file, record] : records)
    seconds_before_ = std::max(seconds_before_, record.seconds);
  // A run that was killed just after its first finding has its record in the record folder still.
  for (const Path& file : {FileInRecordFolder(), BesideLog() ? File() : Path()}) {
    if (!records.contains(file)) continue;
    const state::CampaignRecord& record = records.at(file);
    if (record.runs < earlier_.runs) continue;
    earlier_ = record;
    file_ = file;
  }
  CountOthers(records);
}

// An artifact prefix names the campaign, so only a run without one needs the folder.
std::optional<state::Workdir> Checkpoints::RecordFolder() const {
  const state::Workdir& workdir = campaign_.workdir;
  if (workdir.corpus().empty() || !workdir.prefix().empty()) return std::nullopt;
  return workdir.RecordFolder(models_hash_);
}

Path Checkpoints::FileInRecordFolder() const {
  const std::optional<Store>& store = campaign_.corpus.store();
  return store && RecordFolder() ? RecordFolder()->Record(store->lease().suffix()) : "";
}

bool Checkpoints::BesideLog() const {
  const state::Findings& findings = campaign_.findings;
  return !campaign_.workdir.prefix().empty() || campaign_.config.store.always_record ||
         findings.mutants().files() + findings.untouched().files() + findings.saved().size() > 0;
}

Path Checkpoints::File() {
  if (!BesideLog()) return FileInRecordFolder();
  return campaign_.workdir.Record(campaign_.findings.Claim());
}

// A record that knows of more findings than there are is left from logs that were deleted.
std::map<Path, state::CampaignRecord> Checkpoints::ReadRecords(const Messages& messages) {
  auto records = state::ReadCampaignRecords(campaign_.workdir, messages);
  if (RecordFolder()) records.merge(state::ReadCampaignRecords(*RecordFolder(), messages));
  campaign_.findings.Refresh();
  std::erase_if(records, [&](const auto& one) {
    return one.second.models_hash != models_hash_ ||
           one.second.findings > campaign_.findings.mutants().findings();
  });
  return records;
}

void Checkpoints::CountOthers(const std::map<Path, state::CampaignRecord>& records) {
  size_t runs = earlier_.runs;
  for (const auto& [file, record] : records) runs += file == file_ ? 0 : record.runs;
  campaign_.counters.other_runs = std::max(campaign_.counters.other_runs, runs);
}

std::vector<state::CampaignRecord> Checkpoints::CurrentRecords() {
  if (campaign_.config.store.read_only) return {};
  const auto records = ReadRecords({});
  const auto all = records | std::views::values;
  return {all.begin(), all.end()};
}

void Checkpoints::SayChangedVerdicts(const state::Verdicts& verdicts) {
  std::vector<state::VerdictWord>& said = campaign_.said_verdicts;
  said.resize(verdicts.size());
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const state::ModelVerdict& verdict = verdicts[i];
    if (std::exchange(said[i], verdict.word) == verdict.word) continue;
    campaign_.messages.info(fmt::format("verdict so far: {} {}. {}", verdict.model,
                                        ToString(verdict.word), verdict.sentence));
  }
}

state::CampaignRecord Checkpoints::RecordNow(bool done) const {
  const Counters& counters = campaign_.counters;
  const state::Buckets& found = campaign_.findings.mutants();
  std::error_code unknown;
  state::CampaignRecord record{
      .flags = campaign_.config.store.replay_flags,
      .directory = std::filesystem::current_path(unknown),
      .models_hash = models_hash_,
      .class_names = campaign_.harness.class_names,
      .updated = std::time(nullptr),
      .runs = earlier_.runs + counters.runs,
      .seconds = Rounded(seconds_before_ + campaign_.stop.Seconds()),
      .seeds = counters.seeds,
      .seeds_differing = counters.seeds_differing,
      .seeds_agreeing = campaign_.corpus.seeds().size() - campaign_.tied.size(),
      .seeds_split = counters.seeds_split,
      .findings = found.findings(),
      .buckets = found.size(),
      .noise = campaign_.noise,
      .coverage = campaign_.coverage.ByLayer(campaign_.harness),
      .history = earlier_.history,
      .mutators = earlier_.mutators,
      .verdicts = campaign_.Verdicts(done),
      .rule_hash = campaign_.rule_hash,
      .checked_all = done && campaign_.layer_checks.waiting() == 0};
  for (const auto& model : campaign_.harness.models) record.models.push_back(model->info().name);
  // A run that judged fewer seeds does not undo what is known of the others.
  if (earlier_.seeds > record.seeds) {
    for (const auto field :
         {&state::CampaignRecord::seeds, &state::CampaignRecord::seeds_differing,
          &state::CampaignRecord::seeds_agreeing, &state::CampaignRecord::seeds_split}) {
      record.*field = std::max(record.*field, earlier_.*field);
    }
  }
  for (const auto& [name, earned] : campaign_.scheduler.Totals()) {
    record.Add(state::CampaignRecord::Mutator{name, earned.runs, earned.seeds, earned.buckets,
                                              earned.findings, earned.discoveries});
  }
  record.Add(state::CampaignRecord::Point{
      record.seconds, record.runs, campaign_.coverage.features.Covered(campaign_.coverage.seen),
      campaign_.coverage.seen.count(), record.findings, record.buckets, record.seeds_split});
  return record;
}

state::CampaignRecord Checkpoints::Write(bool done) {
  campaign_.findings.Flush();
  const std::optional<Store>& store = campaign_.corpus.store();
  if (store) store->lease().Check();
  if (done && campaign_.config.store.shard.count > 1) campaign_.progress.Join(campaign_);
  campaign_.progress.Save(campaign_);
  CountOthers(ReadRecords({}));
  state::CampaignRecord record = RecordNow(done);
  earlier_.history = record.history;
  if (const Path file = File(); !file.empty()) {
    // A kill between these steps counts some runs twice, which is better than to lose them.
    state::WriteCampaignRecord(file, record);
    std::error_code ignored;
    if (file_ != file) std::filesystem::remove(std::exchange(file_, file), ignored);
  }
  return record;
}

Status Checkpoints::Save(Status::Event event) {
  const Corpus& corpus = campaign_.corpus;
  const CoverageState& coverage = campaign_.coverage;
  const state::Findings& findings = campaign_.findings;
  const bool done = event == Status::Event::kDone;
  state::CampaignRecord record = campaign_.config.store.read_only ? RecordNow(done) : Write(done);
  if (!done) SayChangedVerdicts(record.verdicts);
  const auto is_pending = [&](size_t seed) { return corpus.seeds()[seed].searches == 0; };
  Status status{
      .event = event,
      .seconds = campaign_.stop.Seconds(),
      .counters = campaign_.counters,
      .record = std::move(record),
      .covered = coverage.features.Covered(coverage.seen),
      .features = coverage.seen.count(),
      .possible_features = coverage.features.size(),
      .corpus_inputs = corpus.seeds().size() + corpus.entries(),
      .corpus_bytes = corpus.bytes(),
      .seeds_agreeing = campaign_.corpus.seeds().size() - campaign_.tied.size(),
      .seeds_tied = campaign_.tied.size(),
      .seeds_pending = static_cast<size_t>(std::ranges::count_if(corpus.Searched(), is_pending)),
      .new_findings = findings.found_now(),
      .files = findings.mutants().files(),
      .seed_files = findings.untouched().files(),
      .logs = findings.Logs()};
  if (corpus.store()) status.suffix = corpus.store()->lease().suffix();
  saved_at_ = status.seconds;
  if (event != Status::Event::kSaved) {
    announced_at_ = status.seconds;
    news_ = false;
  }
  report_(status);
  return status;
}

// The waits grow with the run, from a second at first.
void Checkpoints::SaveIfDue(bool progress) {
  campaign_.findings.FlushIfDue();
  news_ |= progress;
  const double now = campaign_.stop.Seconds();
  if (now - announced_at_ >= std::clamp(now / 10, 1.0, 60.0) * (news_ ? 1 : 4)) {
    Save(news_ ? Status::Event::kNews : Status::Event::kPulse);
  } else if (now - saved_at_ >= std::clamp(now / 10, 1.0, 30.0)) {
    Save(Status::Event::kSaved);
  }
}

}  // namespace dxp::engine
