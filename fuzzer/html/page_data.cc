#include "fuzzer/html/page_data.h"

#include "fuzzer/state/relative_paths.h"
#include "fuzzer/html/campaign_data.h"
#include "fuzzer/html/details.h"

namespace dxp {
namespace {

const char* NameOf(InputKind kind) {
  if (kind == InputKind::kImage) return "image";
  if (kind == InputKind::kTensor) return "tensor";
  return kind == InputKind::kTable ? "table" : "set";
}

Json RepliesData(const std::vector<Reply>& replies) {
  Json list = Json::array();
  for (const Reply& reply : replies) {
    Json item = {{"label", reply.label == kNoLabel ? Json() : Json(reply.label)}};
    if (reply.confidence) item["p"] = Rounded(*reply.confidence);
    if (!reply.outputs.empty()) item["outputs"] = RoundedList(reply.outputs, kBriefOutputs);
    if (reply.outputs.size() > kBriefOutputs) item["count"] = reply.outputs.size();
    list.push_back(std::move(item));
  }
  return list;
}

// Commands differ only in the file's name, so each is kept once, as what stands around that.
class Commands {
 public:
  size_t Place(const Case& one) {
    const std::string name = one.file.filename();
    const std::string replay = WithRelativePaths(one.replay);
    const size_t at = replay.find(name);
    std::vector parts{replay.substr(0, at)};
    if (at != std::string::npos) parts.push_back(replay.substr(at + name.size()));
    const auto [known, is_new] = places_.try_emplace(parts, list.size());
    if (is_new) list.push_back(parts);
    return known->second;
  }

  Json list = Json::array();

 private:
  std::map<std::vector<std::string>, size_t> places_;
};

Json CaseData(const Case& one) {
  Json data = {{"file", one.file.filename().string()},
               {"kind", one.kind},
               {"bucket", one.bucket},
               {"seed", WithRelativePaths(one.seed)},
               {"seedLabel", one.seed_label},
               {"constraint", one.constraint},
               {"margin", Rounded(one.margin)},
               {"replies", RepliesData(one.replies)},
               {"change", one.change},
               {"distance", Rounded(one.distance)},
               {"cause", one.cause}};
  if (one.true_label) data["truth"] = *one.true_label;
  if (!one.seed_replies.empty()) data["before"] = RepliesData(one.seed_replies);
  if (!one.cells.empty()) data["cells"] = one.cells.size();
  return data;
}

// The features that a cause's findings change most often, each with the number that do.
Json CommonFeatures(const Cause& cause, const Review& review) {
  constexpr size_t kMost = 6;
  std::map<std::string, size_t> counts;
  for (const size_t place : cause.cases) {
    for (const std::string& cell : review.cases[place].cells) ++counts[ParseCell(cell).name];
  }
  std::vector<std::pair<std::string, size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, size_t>::second);
  Json list = Json::array();
  for (const auto& [name, count] : std::span(ranked).first(std::min(kMost, ranked.size()))) {
    list.push_back(Json::array({name, count}));
  }
  return list;
}

Json CauseData(const Cause& cause, const Review& review) {
  return {{"title", cause.title},
          {"story", cause.story},
          {"withinNoise", cause.within_noise},
          {"cases", cause.cases},
          {"seeds", cause.seeds},
          {"buckets", cause.buckets},
          {"margin", Rounded(cause.margin)},
          {"distance", Rounded(cause.distance)},
          {"labelled", cause.labelled},
          {"wrong", cause.wrong},
          {"features", CommonFeatures(cause, review)}};
}

}  // namespace

Json PageData(const Review& review) {
  Details details = ChooseDetails(review);
  Commands commands;
  Json cases = Json::array();
  for (size_t i = 0; i < review.cases.size(); ++i) {
    Json& data = cases.emplace_back(CaseData(review.cases[i]));
    data["command"] = commands.Place(review.cases[i]);
    data["detail"] = std::move(details.cases[i]);
  }
  Json causes = Json::array();
  for (const Cause& cause : review.causes) causes.push_back(CauseData(cause, review));
  std::vector<std::string> notes = review.notes;
  const std::optional<CampaignRecord> record = RecordOrNotes(review.artifact_prefix, notes);
  std::ranges::transform(notes, notes.begin(), WithRelativePaths);
  const Space& space = review.space;
  Json data = {{"verdict", review.verdict},
               {"models", review.models},
               {"oracle", review.oracle},
               {"kind", NameOf(space.kind)},
               {"input", space.shape.empty() ? "" : Describe(space.kind, space.shape)},
               {"hasClasses", review.has_classes},
               {"classNames", review.class_names},
               {"fromLogs", review.from_logs},
               {"notes", notes},
               {"gone", review.gone},
               {"noise",
                {{"seeds", review.noise.seeds},
                 {"median", Rounded(review.noise.median)},
                 {"high", Rounded(review.noise.high)}}},
               {"campaign", record ? CampaignData(*record) : Json()}};
  data["causes"] = std::move(causes);
  data["cases"] = std::move(cases);
  data["commands"] = std::move(commands.list);
  data["seeds"] = std::move(details.seeds);
  return data;
}

}  // namespace dxp
