#include "fuzzer/report/recorder.h"

#include "fuzzer/report/console.h"
#include "fuzzer/report/replay_command.h"
#include "fuzzer/triage/provenance.h"

namespace dxp {
namespace {

std::vector<CampaignRecord::Coverage> CoverageOf(const Campaign& campaign) {
  std::vector<CampaignRecord::Coverage> all;
  for (const auto& section : campaign.features.sections()) {
    const ModelInfo& info = campaign.harness.models[section.model]->info();
    const Tally tally = section.Count(campaign.seen);
    all.push_back({info.name, section.name, tally.covered, tally.total});
    for (const Layer& layer : info.layers) {
      const Tally part = section.Count(campaign.seen, layer.first, layer.size);
      all.back().layers.push_back({layer.name, part.covered, part.total});
    }
  }
  return all;
}

double Rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

}  // namespace

Recorder::Recorder(Campaign& campaign)
    : campaign_(campaign), models_hash_(HashOfModels(Provenance(campaign.harness)["models"])) {
  if (campaign.options.dry()) return;
  const std::map<Path, CampaignRecord> records = ReadRecords(Console());
  for (const auto& [file, record] : records)
    seconds_before_ = std::max(seconds_before_, record.seconds);
  // A run that was killed just after its first finding has its record in the shelter still.
  for (const Path& file : {ShelterFile(), BesideLog() ? File() : Path()}) {
    if (!records.contains(file)) continue;
    const CampaignRecord& record = records.at(file);
    if (record.runs < earlier_.runs) continue;
    earlier_ = record;
    file_ = file;
  }
  CountOthers(records);
}

// An artifact prefix names the campaign, so only one without a prefix has a shelter.
std::string Recorder::Shelter() const {
  if (campaign_.state.empty() || !campaign_.options.artifact_prefix.empty()) return "";
  return campaign_.state / ("models-" + models_hash_);
}

Path Recorder::ShelterFile() const {
  const std::optional<Store>& store = campaign_.corpus.store();
  return store && !Shelter().empty() ? CampaignRecordPath(Shelter(), store->lease().suffix()) : "";
}

bool Recorder::BesideLog() const {
  const Options& options = campaign_.options;
  const Findings& findings = campaign_.findings;
  return !options.artifact_prefix.empty() || !options.report.empty() || !options.gate.empty() ||
         findings.mutants().files() + findings.untouched().files() > 0;
}

Path Recorder::File() {
  if (!BesideLog()) return ShelterFile();
  return CampaignRecordPath(campaign_.options.artifact_prefix, campaign_.findings.Claim());
}

// A record that knows of more findings than there are is left from logs that were deleted.
std::map<Path, CampaignRecord> Recorder::ReadRecords(const Messages& messages) {
  auto records = ReadCampaignRecords(campaign_.options.artifact_prefix, messages);
  if (!Shelter().empty()) records.merge(ReadCampaignRecords(Shelter(), messages));
  campaign_.findings.Refresh();
  std::erase_if(records, [&](const auto& one) {
    return one.second.models_hash != models_hash_ ||
           one.second.findings > campaign_.findings.mutants().findings();
  });
  return records;
}

void Recorder::CountOthers(const std::map<Path, CampaignRecord>& records) {
  size_t runs = earlier_.runs;
  for (const auto& [file, record] : records) runs += file == file_ ? 0 : record.runs;
  campaign_.counters.other_runs = std::max(campaign_.counters.other_runs, runs);
}

CampaignRecord Recorder::Now() const {
  const Counters& counters = campaign_.counters;
  const Buckets& found = campaign_.findings.mutants();
  std::error_code unknown;
  CampaignRecord record{.flags = VerdictFlags(WithStoredPaths(campaign_.options)),
                        .directory = std::filesystem::current_path(unknown),
                        .models_hash = models_hash_,
                        .class_names = campaign_.harness.class_names,
                        .updated = std::time(nullptr),
                        .runs = earlier_.runs + counters.runs,
                        .seconds = Rounded(seconds_before_ + campaign_.watch.Seconds()),
                        .seeds = counters.seeds,
                        .seeds_differing = counters.seeds_differing,
                        .seeds_agreeing = campaign_.seeds_agreeing(),
                        .seeds_split = counters.seeds_split,
                        .findings = found.findings(),
                        .buckets = found.size(),
                        .noise = campaign_.noise,
                        .coverage = CoverageOf(campaign_),
                        .history = earlier_.history,
                        .mutators = earlier_.mutators};
  for (const auto& model : campaign_.harness.models) record.models.push_back(model->info().name);
  // A run that judged fewer seeds does not undo what is known of the others.
  if (earlier_.seeds > record.seeds) {
    for (const auto field : {&CampaignRecord::seeds, &CampaignRecord::seeds_differing,
                             &CampaignRecord::seeds_agreeing, &CampaignRecord::seeds_split}) {
      record.*field = std::max(record.*field, earlier_.*field);
    }
  }
  for (const auto& [name, earned] : campaign_.scheduler.Totals()) {
    record.Add(CampaignRecord::Mutator{name, earned.runs, earned.seeds, earned.buckets,
                                       earned.findings, earned.discoveries});
  }
  record.Add(CampaignRecord::Point{
      record.seconds, record.runs, campaign_.features.Covered(campaign_.seen),
      campaign_.seen.count(), record.findings, record.buckets, record.seeds_split});
  return record;
}

void Recorder::Save(bool done) {
  if (campaign_.options.dry()) return;
  campaign_.findings.Flush();
  const std::optional<Store>& store = campaign_.corpus.store();
  if (store) store->lease().Check();
  if (done && campaign_.options.shard.count > 1) campaign_.progress.Join(campaign_);
  campaign_.progress.Save(campaign_);
  CountOthers(ReadRecords({}));
  const CampaignRecord record = Now();
  earlier_.history = record.history;
  if (const Path file = File(); !file.empty()) {
    // A kill between these steps counts some runs twice, which is better than to lose them.
    WriteCampaignRecord(file, record);
    std::error_code ignored;
    if (file_ != file) std::filesystem::remove(std::exchange(file_, file), ignored);
  }
  afl_files_.Write(campaign_, record, done);
  saved_at_ = campaign_.watch.Seconds();
}

void Recorder::SaveIfDue() {
  campaign_.findings.FlushIfDue();
  const double now = campaign_.watch.Seconds();
  if (now - saved_at_ >= std::clamp(now / 10, 1.0, 30.0)) Save(/*done=*/false);
}

}  // namespace dxp
