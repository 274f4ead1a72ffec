#include "fuzzer/html/campaign_data.h"

#include "fuzzer/state/relative_paths.h"

namespace dxp {
namespace {

Json CoverageData(const CampaignRecord::Coverage& coverage) {
  Json layers = Json::array();
  for (const auto& [name, covered, total] : coverage.layers) {
    layers.push_back({{"name", name}, {"covered", covered}, {"total", total}});
  }
  return {{"model", WithRelativePaths(coverage.model)},
          {"criterion", coverage.criterion},
          {"covered", coverage.covered},
          {"total", coverage.total},
          {"layers", layers}};
}

}  // namespace

std::optional<CampaignRecord> RecordOrNotes(const std::string& prefix,
                                            std::vector<std::string>& notes) {
  const auto note = [&](const std::string& message) {
    if (std::ranges::count(notes, message) == 0) notes.push_back(message);
  };
  try {
    return ReadCampaignRecord(prefix, {.warning = note});
  } catch (const InputError& error) {
    note(error.what());
    return std::nullopt;
  }
}

Json CampaignData(const CampaignRecord& record) {
  Json data = {{"runs", record.runs},
               {"seconds", record.seconds},
               {"seeds", record.seeds},
               {"differing", record.seeds_differing},
               {"agreeing", record.seeds_agreeing},
               {"split", record.seeds_split},
               {"findings", record.findings},
               {"coverage", Json::array()},
               {"history", Json::array()},
               {"mutators", Json::array()}};
  for (const auto& coverage : record.coverage) data["coverage"].push_back(CoverageData(coverage));
  for (const auto& point : record.history) {
    data["history"].push_back({{"seconds", point.seconds},
                               {"coverage", point.coverage},
                               {"findings", point.findings},
                               {"buckets", point.buckets},
                               {"split", point.seeds_split}});
  }
  for (const auto& mutator : record.mutators) {
    data["mutators"].push_back({{"name", mutator.name},
                                {"runs", mutator.runs},
                                {"seeds", mutator.seeds},
                                {"buckets", mutator.buckets},
                                {"findings", mutator.findings},
                                {"discoveries", mutator.discoveries}});
  }
  return data;
}

}  // namespace dxp
