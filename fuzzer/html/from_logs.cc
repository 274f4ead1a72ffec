#include "fuzzer/html/from_logs.h"

#include <set>

#include "corpus/base/text.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/html/campaign_data.h"
#include "fuzzer/html/logged_bucket.h"
#include "fuzzer/html/logged_case.h"
#include "fuzzer/process/death.h"
#include "fuzzer/review/causes.h"

namespace dxp {
namespace {

// Distances need every file decoded, which for photos stops at about 1,800 of them.
constexpr int64_t kMostMeasuredValues = int64_t{1} << 28;

// The flags that a line tells of. It lacks the harness file and the features file.
std::vector<std::string> FlagsOf(const Json& fields, const Review& review) {
  std::vector<std::string> sources;
  for (const Json& model : fields.at("models")) sources.push_back(model.at("source"));
  std::vector flags{fmt::format("-models={}", fmt::join(sources, ","))};
  if (review.oracle != "top1") {
    const bool top_k = review.oracle.starts_with("top");
    flags.push_back(top_k ? "-top_k=" + review.oracle.substr(3) : "-oracle=" + review.oracle);
  }
  if (const Json least = fields.value("min_margin", Json()); least.is_number()) {
    flags.push_back((review.has_classes ? "-min_margin=" : "-tolerance=") + ToLine(least));
  }
  return flags;
}

// Takes the models, the oracle and the kind of input from a line, and returns its flags.
std::vector<std::string> ReadSetting(const Logged& logged, Review& review) try {
  const Json& fields = logged.line.fields;
  review.models.clear();
  for (const Json& model : fields.at("models")) review.models.push_back(model.at("name"));
  review.oracle = fields.at("oracle");
  const std::set<std::string> of_outputs = {"regression", "steering", "cosine", "relative", "nan"};
  review.has_classes = !fields.contains("outputs") && !of_outputs.contains(review.oracle);
  if (fields.contains("changes")) {
    review.space.kind = logged.file.extension() == ".txt" ? InputKind::kSet : InputKind::kTable;
  }
  return FlagsOf(fields, review);
} catch (const Json::exception&) {
  throw InputError("the log's line for {} names no models or oracle. Mend or remove it.",
                   logged.file.string());
}

void MeasureCases(Review& review) {
  review.open = [](const Case& one) { return OpenArtifact(one.file).input; };
  int64_t values = 0;
  size_t unmeasured = 0;
  std::vector<std::string> errors;
  for (Case& one : review.cases) {
    if (values > kMostMeasuredValues) {
      ++unmeasured;
      continue;
    }
    try {
      const Opened opened = OpenArtifact(one.file);
      if (values == 0) review.space = opened.space;
      values += opened.space.size();
      Measure(opened, one);
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (unmeasured > 0) {
    review.notes.push_back(fmt::format(
        "To save time, the distance from the seed is not measured for the {} of least margin.",
        Count(unmeasured, "finding")));
  }
  if (!errors.empty()) {
    review.notes.push_back(fmt::format("{} could not be read. The first: {}",
                                       Count(errors.size(), "artifact"), errors[0]));
  }
}

std::string VerdictOf(const Review& review) {
  if (review.cases.empty()) return "The logs hold no findings.";
  return fmt::format("The logs hold {} in {}; finding their causes needs the models.",
                     Count(review.cases.size(), "finding"), Count(review.causes.size(), "bucket"));
}

}  // namespace

Review ReviewFromLogs(const std::string& prefix) {
  Review review{.artifact_prefix = prefix};
  review.from_logs = true;
  const std::optional<CampaignRecord> record = RecordOrNotes(prefix, review.notes);
  if (record) {
    review.models = record->models;
    review.class_names = record->class_names;
    review.noise = record->noise;
  } else if (LogsOf(prefix).empty()) {
    throw InputError("there is no {}, so no campaign has saved findings there.",
                     LogPath(prefix).string());
  }
  std::vector<Logged> lines = ReadLogs(prefix);
  std::ranges::stable_sort(lines, {}, [](const Logged& logged) {
    return std::pair(logged.line.untouched, -logged.line.margin);
  });
  std::vector<std::string> flags;
  if (!lines.empty()) flags = ReadSetting(lines[0], review);
  if (record) {
    flags = record->flags;
  } else if (!lines.empty()) {
    review.notes.emplace_back(
        "The log does not name the campaign's -harness, -features and preprocessing flags. Add "
        "them to the replay commands.");
  }

  std::ranges::transform(review.models, review.models.begin(), WithRelativePaths);

  std::map<std::string, size_t> buckets;
  for (const Logged& logged : lines) {
    Case one = CaseOf(logged, review.models.size(), flags);
    const auto [known, is_new] = buckets.try_emplace(one.bucket, review.causes.size());
    if (is_new) review.causes.push_back(BucketOf(one, logged.line.fields, review));
    one.cause = known->second;
    review.causes[one.cause].cases.push_back(review.cases.size());
    review.cases.push_back(std::move(one));
  }
  if (review.space.kind == InputKind::kImage) MeasureCases(review);
  for (Cause& cause : review.causes) {
    SumUp(cause, review);
    // Where a process died, the other models' answers are not known.
    if (!IsFatalBucket(review.cases[cause.cases[0]].bucket)) CountWrong(review, cause);
  }
  review.verdict = VerdictOf(review);
  return review;
}

}  // namespace dxp
