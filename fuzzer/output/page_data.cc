
#include "fuzzer/output/page_data.h"

#include "corpus/base/hash.h"
#include "fuzzer/analysis/review_from_logs.h"
#include "fuzzer/output/page_pictures.h"
#include "fuzzer/output/print_verdicts.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp::output {
namespace {

Json CoverageData(const state::CampaignRecord::Coverage& coverage) {
  Json layers = Json::array();
  for (const auto& [name, covered, total] : coverage.layers) {
    layers.push_back({{"name", name}, {"covered", covered}, {"total", total}});
  }
  return {{"model", state::WithRelativePaths(coverage.model)},
          {"criterion", coverage.criterion},
          {"covered", coverage.covered},
          {"total", coverage.total},
          {"layers", layers}};
}

// What page/campaign.js shows.
Json CampaignData(const state::CampaignRecord& record) {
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

// What is bulky about a finding: its pictures, its changed features and its long outputs. A page
// holds as many as fit in a fixed size. Causes take turns, each with its worst finding first.

// How many of a model's outputs every finding shows. A detail holds more.
constexpr size_t kBriefOutputs = 4;

struct Details {
  // For each case: null if it was left out; else any of `seed` (a place in `seeds`), `change`,
  // `cells`, `passages`, `sound`, `boxes`, `masks`, `outputs`, and `error` if its file could not be
  // read.
  std::vector<Json> cases;
  Json seeds = Json::array();
};

struct CellChange {
  std::string name;
  std::string before;
  std::string after;
};

// A number with no more digits than the page shows. JSON spells NaN and infinity as null.
double Rounded(double number) {
  return std::strtod(fmt::format("{:.6g}", number).c_str(), nullptr);
}

// The first `most` values, rounded.
Json RoundedList(const Values& values, size_t most) {
  Json list = Json::array();
  for (size_t i = 0; i < std::min(most, values.size()); ++i) list.push_back(Rounded(values[i]));
  return list;
}

// Takes "name: before → after" apart. Other text is all name.
CellChange ParseCell(const std::string& text) {
  constexpr std::string_view kArrow = " → ";
  const size_t arrow = text.rfind(kArrow);
  const size_t colon = arrow == std::string::npos ? arrow : text.substr(0, arrow).rfind(": ");
  if (colon == std::string::npos) return {text};
  return {text.substr(0, colon), text.substr(colon + 2, arrow - colon - 2),
          text.substr(arrow + kArrow.size())};
}

constexpr size_t kMostBytes = size_t{16} << 20;
constexpr size_t kMostOutputs = 128;
constexpr size_t kMostCells = 200;

// Half of the bytes go to large pictures, and the rest to many small ones.
constexpr int64_t kLargeSide = 320;
constexpr int64_t kSmallSide = 64;

std::vector<size_t> InTurns(const analysis::Review& review) {
  std::vector<std::pair<size_t, size_t>> ranked;
  for (const analysis::Cause& cause : review.causes) {
    for (size_t rank = 0; rank < cause.cases.size(); ++rank) {
      ranked.emplace_back(rank, cause.cases[rank]);
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<size_t, size_t>::first);
  std::vector<size_t> order;
  order.reserve(ranked.size());
  for (const auto& [rank, place] : ranked) order.push_back(place);
  return order;
}

// For each model, its boxes as left, top, right, bottom, score and class.
Json BoxesData(const std::vector<analysis::Reply>& replies) {
  Json models = Json::array();
  for (const analysis::Reply& reply : replies) {
    Json& boxes = models.emplace_back(Json::array());
    for (const Detection& box : reply.boxes)
      boxes.push_back(
          RoundedList({box.left, box.top, box.right, box.bottom, box.score, box.label}, SIZE_MAX));
  }
  return models;
}

class Chooser {
 public:
  explicit Chooser(const analysis::Review& review) : review_(review) {}

  Details Choose() && {
    details_.cases.resize(review_.cases.size());
    for (const size_t place : InTurns(review_)) {
      if (bytes_ >= kMostBytes) break;
      details_.cases[place] = Detail(review_.cases[place]);
      bytes_ += ToLine(details_.cases[place]).size();
    }
    return std::move(details_);
  }

 private:
  Json Detail(const analysis::Case& one) {
    Json detail = Json::object();
    for (const std::string& text :
         std::span(one.cells).first(std::min(kMostCells, one.cells.size()))) {
      const CellChange cell = ParseCell(text);
      detail["cells"].push_back(Json::array({cell.name, cell.before, cell.after}));
    }
    const auto is_long = [](const analysis::Reply& reply) {
      return reply.outputs.size() > kBriefOutputs;
    };
    if (std::ranges::any_of(one.replies, is_long)) {
      for (const analysis::Reply& reply : one.replies) {
        detail["outputs"].push_back(RoundedList(reply.outputs, kMostOutputs));
      }
    }
    for (const auto& [before, after] : one.passages)
      detail["passages"].push_back(Json::array({before, after}));
    if (review_.oracle == "boxes" && !review_.from_logs)
      detail["boxes"] = {{"seed", BoxesData(one.seed_replies)},
                         {"finding", BoxesData(one.replies)}};
    for (const analysis::Reply& reply : one.replies) {
      if (!reply.mask.empty()) detail["masks"].push_back(MaskPlane(reply.mask, reply.mask_shape));
    }
    const InputKind kind = review_.space.kind;
    if (!review_.open) return detail;
    try {
      if (kind == InputKind::kImage || kind == InputKind::kTensor) AddPictures(one, detail);
      if (kind == InputKind::kSound) AddSounds(one, detail);
    } catch (const InputError& error) {
      detail["error"] = state::WithRelativePaths(error.what());
    }
    return detail;
  }

  void AddSounds(const analysis::Case& one, Json& detail) {
    const Input input = review_.open(one);
    const Values& seed = input.origin.root->values;
    const auto [known, is_new] = seeds_.try_emplace({Hash(seed), 0}, details_.seeds.size());
    if (is_new) {
      details_.seeds.push_back(SoundBytes(seed));
      bytes_ += ToLine(details_.seeds.back()).size();
    }
    detail["seed"] = known->second;
    if (input.values != seed) detail["sound"] = SoundBytes(input.values);
  }

  void AddPictures(const analysis::Case& one, Json& detail) {
    const Space& space = review_.space;
    const Input input = review_.open(one);
    const Values& seed = input.origin.root->values;
    if (seed.empty() || seed.size() != space.size() || input.values.size() != space.size()) {
      throw InputError("{} is not of the other findings' size.", one.file.string());
    }
    const int64_t step = StepFor(space, bytes_ < kMostBytes / 2 ? kLargeSide : kSmallSide);
    const auto [known, is_new] = seeds_.try_emplace({Hash(seed), step}, details_.seeds.size());
    if (is_new) {
      details_.seeds.push_back(SeedPlane(seed, space, step));
      bytes_ += ToLine(details_.seeds.back()).size();
    }
    detail["seed"] = known->second;
    if (input.values != seed) detail["change"] = ChangePlane(input, space, step);
  }

  const analysis::Review& review_;
  Details details_;
  std::map<std::pair<uint64_t, int64_t>, size_t> seeds_;  // By hash and step.
  size_t bytes_ = 0;
};

Details ChooseDetails(const analysis::Review& review) { return Chooser(review).Choose(); }

const char* NameOf(InputKind kind) {
  constexpr std::array kNames = {"image", "tensor", "table", "set", "arrays", "text", "sound"};
  return kNames.at(static_cast<size_t>(kind));
}

Json RepliesData(const std::vector<analysis::Reply>& replies) {
  Json list = Json::array();
  for (const analysis::Reply& reply : replies) {
    Json item = {{"label", reply.label == kNoLabel ? Json() : Json(reply.label)}};
    if (!reply.words.empty()) item["words"] = reply.words;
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
  size_t Place(const analysis::Case& one) {
    const std::string name = one.file.filename();
    const std::string replay = state::WithRelativePaths(one.replay);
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

Json CaseData(const analysis::Case& one) {
  Json data = {{"file", one.file.filename().string()},
               {"kind", one.kind},
               {"bucket", one.bucket},
               {"seed", state::WithRelativePaths(one.seed)},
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
Json CommonFeatures(const analysis::Cause& cause, const analysis::Review& review) {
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

Json CauseData(const analysis::Cause& cause, const analysis::Review& review) {
  return {{"title", cause.title},
          {"explanation", cause.explanation},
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

Json PageData(const analysis::Review& review) {
  Details details = ChooseDetails(review);
  Commands commands;
  Json cases = Json::array();
  for (size_t i = 0; i < review.cases.size(); ++i) {
    Json& data = cases.emplace_back(CaseData(review.cases[i]));
    data["command"] = commands.Place(review.cases[i]);
    data["detail"] = std::move(details.cases[i]);
  }
  Json causes = Json::array();
  for (const analysis::Cause& cause : review.causes) causes.push_back(CauseData(cause, review));
  std::vector<std::string> notes = review.notes;
  const std::optional<state::CampaignRecord> record =
      analysis::RecordOrNotes(review.artifact_prefix, notes);
  std::ranges::transform(notes, notes.begin(), state::WithRelativePaths);
  const Space& space = review.space;
  Json data = {{"headline", HeadlineOf(review)},
               {"summary", review.summary},
               {"verdicts", review.verdicts},
               {"models", review.models},
               {"oracle", review.oracle},
               {"kind", NameOf(space.kind)},
               {"input", space.shape.empty() ? "" : Describe(space.kind, space.shape)},
               {"rate", space.rate},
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

}  // namespace dxp::output
