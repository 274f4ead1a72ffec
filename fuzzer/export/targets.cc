#include "fuzzer/export/examples.h"

namespace dxp {
namespace {

int Majority(const std::vector<Reply>& replies) {
  if (replies.empty()) return kNoLabel;
  const auto votes = [&](const Reply& reply) {
    return reply.label == kNoLabel ? 0 : std::ranges::count(replies, reply.label, &Reply::label);
  };
  return std::ranges::max_element(replies, {}, votes)->label;
}

// The median of each output. Two models cannot outvote each other, so the first one's stand.
Values Median(const std::vector<Reply>& replies) {
  std::vector<const Values*> voters;
  for (const Reply& reply : replies) {
    if (!reply.outputs.empty() && LabelOf(reply.outputs) != kNoLabel)
      voters.push_back(&reply.outputs);
  }
  if (voters.size() < 3) return voters.empty() ? Values() : *voters[0];
  Values median(voters[0]->size());
  Values column(voters.size());
  for (size_t i = 0; i < median.size(); ++i) {
    std::ranges::transform(voters, column.begin(), [&](const Values* one) { return (*one)[i]; });
    std::ranges::sort(column);
    median[i] = std::midpoint(column[(column.size() - 1) / 2], column[column.size() / 2]);
  }
  return median;
}

}  // namespace

std::vector<Example> ChooseTargets(const Review& review) {
  // Under these oracles the finding is that the seed's label was given up, perhaps by all models.
  const bool keeps_label = review.oracle == "label" || review.oracle == "fairness";
  std::vector<Example> examples;
  for (const Case& one : review.cases) {
    Example example{&one};
    if (review.has_classes) {
      example.label = one.true_label.value_or(keeps_label ? kNoLabel : Majority(one.replies));
      if (example.label == kNoLabel) example.label = one.seed_label;
      if (example.label == kNoLabel) continue;
    } else {
      example.outputs = Median(one.replies);
      if (example.outputs.empty()) example.outputs = Median(one.seed_replies);
      if (example.outputs.empty()) continue;
    }
    examples.push_back(std::move(example));
  }
  return examples;
}

Cells TargetNames(const Review& review) {
  if (review.has_classes) return {"label"};
  Cells names;
  for (int i = 0; i < review.classes; ++i) names.push_back(fmt::format("y{}", i));
  return names;
}

Cells TargetCells(const Example& example) {
  if (example.outputs.empty()) return {std::to_string(example.label)};
  Cells cells;
  for (const float output : example.outputs) cells.push_back(fmt::to_string(output));
  return cells;
}

}  // namespace dxp
