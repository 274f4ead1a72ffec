#include "fuzzer/html/from_logs.h"

#include <cmath>
#include <set>

#include "corpus/text.h"
#include "fuzzer/html/logged_case.h"

namespace dxp {
namespace {

// Distances need every file decoded, which for photos stops at about 1,800 of them.
constexpr int64_t kMostMeasuredValues = int64_t{1} << 28;

// Takes the models and the oracle from a line, and returns the flags that name them.
std::vector<std::string> ReadSetting(const Logged& logged, Review& review) {
  const Json& fields = logged.line.fields;
  std::vector<std::string> sources;
  try {
    review.models.clear();
    for (const Json& model : fields.at("models")) {
      review.models.push_back(model.at("name"));
      sources.push_back(model.at("source"));
    }
    review.oracle = fields.at("oracle");
  } catch (const Json::exception&) {
    throw InputError("the log's line for {} names no models or oracle. Mend or remove it.",
                     logged.file.string());
  }
  const std::set<std::string> of_outputs = {"regression", "steering", "cosine", "relative", "nan"};
  review.has_classes = !fields.contains("outputs") && !of_outputs.contains(review.oracle);
  if (fields.contains("changes")) {
    review.space.kind = logged.file.extension() == ".txt" ? InputKind::kSet : InputKind::kTable;
  }
  return {fmt::format("-models={}", fmt::join(sources, ","))};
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

std::string ClassName(int label, const Review& review) {
  return label >= 0 && label < review.class_names.size() ? review.class_names[label]
                                                         : std::to_string(label);
}

std::string TitleOf(const Case& one, const Review& review) {
  const bool sided = review.oracle == "regression" || review.oracle == "steering";
  std::vector<std::string> answers;
  for (size_t model = 0; model < review.models.size(); ++model) {
    const std::string& name = review.models[model];
    const int label = one.replies[model].label;
    if (label == kNoLabel) {
      answers.push_back(name + (one.kind == "error" ? " fails" : " gives NaN or Inf"));
    } else if (review.has_classes) {
      answers.push_back(name + " says " + ClassName(label, review));
    } else if (sided && !std::isinf(one.margin)) {
      answers.push_back(name + (label == 1 ? " goes up" : " goes down"));
    }
  }
  if (answers.empty()) answers.emplace_back("the outputs lie apart");
  const std::string seeds = one.kind == "seed"   ? "Untouched seeds"
                            : review.has_classes ? "Seeds of " + ClassName(one.seed_label, review)
                                                 : "Changed seeds";
  return fmt::format("{}: {}", seeds, fmt::join(answers, ", "));
}

void Sum(Cause& cause, const Review& review) {
  std::set<uint64_t> seeds;
  std::vector<double> distances;
  for (const size_t place : cause.cases) {
    const Case& one = review.cases[place];
    seeds.insert(one.seed_hash);
    if (!std::isnan(one.distance)) distances.push_back(one.distance);
  }
  std::ranges::sort(distances);
  cause.seeds = seeds.size();
  cause.distance = distances.empty() ? NAN : distances[distances.size() / 2];
}

std::vector<std::string> StoryOf(const Json& fields) {
  if (const Json node = fields.value("node", Json()); node.is_string()) {
    return {fmt::format("The first bad node is {}.", node.get<std::string>())};
  }
  if (const Json error = fields.value("error", Json()); error.is_string()) {
    return {"The runtime says: " + error.get<std::string>()};
  }
  return {};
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
  if (LogsOf(prefix).empty()) {
    throw InputError("there is no {}. Name a campaign's artifact folder.",
                     LogPath(prefix).string());
  }
  std::vector<Logged> lines = ReadLogs(prefix);
  std::ranges::stable_sort(lines, {}, [](const Logged& logged) {
    return std::pair(logged.line.untouched, -logged.line.margin);
  });
  std::vector<std::string> flags;
  if (!lines.empty()) flags = ReadSetting(lines[0], review);

  std::map<std::string, size_t> buckets;
  for (const Logged& logged : lines) {
    Case one = CaseOf(logged, review.models.size(), flags);
    const auto [known, is_new] = buckets.try_emplace(one.bucket, review.causes.size());
    if (is_new) {
      review.causes.push_back({.title = TitleOf(one, review),
                               .story = StoryOf(logged.line.fields),
                               .buckets = 1,
                               .margin = one.margin});
    }
    one.cause = known->second;
    review.causes[one.cause].cases.push_back(review.cases.size());
    review.cases.push_back(std::move(one));
  }
  if (review.space.kind == InputKind::kImage) MeasureCases(review);
  for (Cause& cause : review.causes) Sum(cause, review);
  review.verdict = VerdictOf(review);
  return review;
}

}  // namespace dxp
