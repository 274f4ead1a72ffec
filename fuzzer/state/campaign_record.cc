
#include "fuzzer/state/campaign_record.h"

#include <ranges>

#include "corpus/base/hash.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp::state {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignRecord::LayerCoverage, name, covered, total)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignRecord::Coverage, model, criterion, covered, total,
                                   layers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignRecord::Point, seconds, runs, coverage, features,
                                   findings, buckets, seeds_split)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignRecord::Mutator, name, runs, seeds, buckets, findings,
                                   discoveries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CampaignRecord, flags, directory, models,
                                                models_hash, class_names, updated, runs, seconds,
                                                seeds, seeds_differing, seeds_agreeing, seeds_split,
                                                findings, buckets, coverage, history, mutators,
                                                verdicts, rule_hash, checked_all)

namespace {

constexpr int kVersion = 1;
constexpr size_t kMostPoints = 400;

using Point = CampaignRecord::Point;
using Records = std::vector<const CampaignRecord*>;

// Shards learn each other's findings and coverage, so whichever knows most is right.
void Raise(size_t& figure, size_t other) { figure = std::max(figure, other); }

void JoinHistories(const Records& records, CampaignRecord& all) {
  std::vector<std::pair<size_t, Point>> points;
  for (size_t i = 0; i < records.size(); ++i) {
    for (const Point& point : records[i]->history) points.emplace_back(i, point);
  }
  std::ranges::stable_sort(points, {}, [](const auto& one) { return one.second.seconds; });
  std::vector<Point> latest(records.size());
  all.history.clear();
  for (const auto& [record, point] : points) {
    latest[record] = point;
    Point joined{.seconds = point.seconds};
    for (const Point& one : latest) {
      joined.runs += one.runs;
      for (const auto field : {&Point::coverage, &Point::features, &Point::findings,
                               &Point::buckets, &Point::seeds_split}) {
        Raise(joined.*field, one.*field);
      }
    }
    all.Add(joined);
  }
}

void JoinCoverage(const CampaignRecord& one, CampaignRecord& all) {
  for (CampaignRecord::Coverage& joined : all.coverage) {
    for (const CampaignRecord::Coverage& other : one.coverage) {
      if (other.model == joined.model && other.criterion == joined.criterion &&
          other.total == joined.total && other.covered > joined.covered) {
        joined = other;
      }
    }
  }
}

}  // namespace

void CampaignRecord::Add(const Point& point) {
  history.push_back(point);
  if (history.size() <= kMostPoints) return;
  const double step = 2 * point.seconds / kMostPoints;
  std::vector<Point> kept{history[0]};
  for (const Point& old : std::span(history).subspan(1, history.size() - 2)) {
    if (old.seconds > kept.back().seconds + step) kept.push_back(old);
  }
  kept.push_back(history.back());
  history = std::move(kept);
}

void CampaignRecord::Add(const Mutator& more) {
  auto known = std::ranges::find(mutators, more.name, &Mutator::name);
  if (known == mutators.end()) known = mutators.insert(known, {more.name});
  for (const auto field : {&Mutator::runs, &Mutator::seeds, &Mutator::buckets, &Mutator::findings,
                           &Mutator::discoveries}) {
    (*known).*field += more.*field;
  }
}

size_t CampaignRecord::Tried() const {
  size_t tried = 0;
  for (const Mutator& mutator : mutators) tried += mutator.runs;
  return tried;
}

std::string HashOfModels(const Json& models) {
  std::string text;
  for (const Json& model : models)
    text += model["hash"].get<std::string>() + ToLine(model["options"]);
  return Hex(Hash(text));
}

void WriteCampaignRecord(const Path& file, const CampaignRecord& record) {
  Json fields = {{"version", kVersion}};
  to_json(fields, record);
  fields["directory"] = StoredPath(record.directory, file.parent_path());
  const Noise& noise = record.noise;
  fields["noise"] = {{"seeds", noise.seeds}, {"median", noise.median}, {"high", noise.high}};
  WriteFile(file, ToLine(fields) + '\n');
}

std::map<Path, CampaignRecord> ReadCampaignRecords(const Workdir& workdir,
                                                   const Messages& messages) {
  std::map<Path, CampaignRecord> records;
  for (const Path& file : workdir.Records()) {
    ReadState(file, kVersion, messages, [&](const Json& fields) {
      auto record = fields.get<CampaignRecord>();
      const Json& noise = fields.at("noise");
      record.noise = {noise.at("seeds"), noise.at("median"), noise.at("high")};
      record.directory =
          LocatePath(record.directory, std::filesystem::absolute(file).parent_path());
      records[file] = std::move(record);
    });
  }
  return records;
}

std::optional<CampaignRecord> ReadCampaignRecord(const Workdir& workdir, const Messages& messages) {
  const std::map<Path, CampaignRecord> files = ReadCampaignRecords(workdir, messages);
  if (files.empty()) return std::nullopt;
  CampaignRecord all =
      *std::ranges::max_element(files | std::views::values, {}, &CampaignRecord::updated);
  all.runs = 0;
  all.mutators.clear();
  Records records;
  for (const CampaignRecord& one : files | std::views::values) {
    if (one.models_hash != all.models_hash) continue;
    records.push_back(&one);
    all.runs += one.runs;
    all.seconds = std::max(all.seconds, one.seconds);
    for (const auto field :
         {&CampaignRecord::seeds, &CampaignRecord::seeds_differing, &CampaignRecord::seeds_agreeing,
          &CampaignRecord::seeds_split, &CampaignRecord::findings, &CampaignRecord::buckets}) {
      Raise(all.*field, one.*field);
    }
    for (const CampaignRecord::Mutator& mutator : one.mutators) all.Add(mutator);
    JoinCoverage(one, all);
    // Only a search brings what another process may not know. The rest follows from the seeds.
    const auto is_faulty = [](const ModelVerdict& verdict) {
      return verdict.word >= VerdictWord::kDifferent;
    };
    if (one.rule_hash == all.rule_hash &&
        (AnyUnknown(all.verdicts) || std::ranges::any_of(one.verdicts, is_faulty)))
      JoinVerdicts(one.verdicts, all.verdicts);
  }
  JoinHistories(records, all);
  return all;
}

}  // namespace dxp::state
