#include "fuzzer/html/logged_bucket.h"

#include <cmath>
#include <set>

#include "fuzzer/state/relative_paths.h"

namespace dxp {
namespace {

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
  const std::string seeds = one.kind == "seed" ? "Untouched seeds"
                            : review.has_classes
                                ? "Seeds of class " + ClassName(one.seed_label, review)
                                : "Changed seeds";
  return fmt::format("{}: {}", seeds, fmt::join(answers, ", "));
}

std::vector<std::string> StoryOf(const Json& fields) {
  if (const Json node = fields.value("node", Json()); node.is_string()) {
    return {fmt::format("The first bad node is {}.", node.get<std::string>())};
  }
  if (const Json error = fields.value("error", Json()); error.is_string()) {
    return {"The runtime says: " + WithRelativePaths(error.get<std::string>())};
  }
  return {};
}

}  // namespace

Cause BucketOf(const Case& one, const Json& fields, const Review& review) {
  return {
      .title = TitleOf(one, review), .story = StoryOf(fields), .buckets = 1, .margin = one.margin};
}

void SumUp(Cause& bucket, const Review& review) {
  std::set<uint64_t> seeds;
  std::vector<double> distances;
  for (const size_t place : bucket.cases) {
    const Case& one = review.cases[place];
    seeds.insert(one.seed_hash);
    if (!std::isnan(one.distance)) distances.push_back(one.distance);
  }
  std::ranges::sort(distances);
  bucket.seeds = seeds.size();
  bucket.distance = distances.empty() ? NAN : distances[distances.size() / 2];
}

}  // namespace dxp
