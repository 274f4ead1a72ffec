#include "harnesses/domains/describe_change.h"

#include <fmt/ranges.h>

#include <cmath>

#include "corpus/base/text.h"
#include "corpus/formats/codec.h"
#include "harnesses/domains/built_in.h"
#include "harnesses/domains/tokens.h"

namespace dxp::inline domains {
namespace {

// The pixels of an image, or values of a tensor, that differ from the seed's.
struct Changed {
  Changed(const Input& input, const Space& space) {
    const Values& root = input.origin.root->values;
    const size_t depth = space.kind == InputKind::kImage ? space.shape[2] : 1;
    for (size_t i = 0; i < root.size(); ++i) {
      const float change = input.values[i] - root[i];
      if (change == 0) continue;
      if (std::abs(change) > std::abs(largest)) largest = change;
      if (places.empty() || places.back() != i / depth) places.push_back(i / depth);
    }
  }

  std::vector<size_t> places;
  float largest = 0;
};

size_t DarkenedSquares(const Rule& rule, const Changed& changed, int64_t width) {
  const auto side = static_cast<int64_t>(rule.bounds.at("blackout"));
  size_t count = 0;
  for (size_t i = 0; i + 1 < rule.parameters.size(); i += 2) {
    count += std::ranges::any_of(changed.places, [&](int64_t pixel) {
      const int64_t down = (pixel / width) - rule.parameters[i];
      const int64_t right = (pixel % width) - rule.parameters[i + 1];
      return down >= 0 && down < side && right >= 0 && right < side;
    });
  }
  return count;
}

}  // namespace

double DistanceFromSeed(const Input& input, const Space& space) {
  const Values& root = input.origin.root->values;
  if (space.kind == InputKind::kSet) return std::abs(std::ssize(input.values) - std::ssize(root));
  if (space.kind == InputKind::kText) return space.codec->Changes(input).size();
  if (input.origin.rule.constraint == kTokens) return Changed(input, space).places.size();
  double sum = 0;
  for (size_t i = 0; i < root.size(); ++i) sum += std::abs(double{input.values[i]} - root[i]);
  return sum;
}

std::string DescribeChange(const Input& input, const Space& space) {
  if (input.values == input.origin.root->values) return "untouched";
  if (space.codec) {
    const std::vector<std::string> changes = space.codec->Changes(input);
    const size_t count = changes.size();
    if (space.kind == InputKind::kText) return Count(count, "edit");
    if (space.kind == InputKind::kSound || space.kind == InputKind::kArrays)
      return fmt::to_string(fmt::join(changes, "; "));
    return space.kind == InputKind::kSet ? Count(count, "feature") + " added"
                                         : Count(count, "column") + " changed";
  }
  const Rule& rule = input.origin.rule;
  const Changed changed(input, space);
  const bool image = space.kind == InputKind::kImage;
  if (rule.constraint == kTokens) return Count(changed.places.size(), "token") + " swapped";
  if (image && rule.constraint == "light") return fmt::format("brightness {:+}", changed.largest);
  if (image && rule.constraint == "natural") {
    if (std::string words = DescribeNatural(rule, space); !words.empty()) return words;
  }
  if (image && rule.constraint == "blackout" && rule.bounds.contains("blackout")) {
    return fmt::format("{} darkened by at most {}",
                       Count(DarkenedSquares(rule, changed, space.shape[1]), "square"),
                       std::abs(changed.largest));
  }
  std::string words = Count(changed.places.size(), image ? "pixel" : "value");
  if (rule.constraint == "occl" && rule.parameters.size() == 2) {
    words +=
        fmt::format(" in the square at row {}, column {}", rule.parameters[0], rule.parameters[1]);
  }
  return fmt::format("{}, by {}{:.4g}", words, changed.places.size() > 1 ? "at most " : "",
                     std::abs(changed.largest));
}

}  // namespace dxp::inline domains
