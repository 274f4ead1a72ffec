
#include "fuzzer/analysis/input_parts.h"

#include <ranges>

#include "harnesses/domains/table/table_codec.h"

namespace dxp::analysis {
namespace {

struct Part {
  std::string name;
  std::vector<size_t> places;  // In the values; for a set, the feature itself.
  float left = 0;              // The margin without this part.
};

constexpr int64_t kCuts = 4;

std::vector<Part> Tiles(const Shape& shape) {
  std::vector<Part> parts;
  for (int64_t tile = 0; tile < kCuts * kCuts; ++tile) {
    const int64_t top = shape[0] * (tile / kCuts) / kCuts;
    const int64_t bottom = shape[0] * ((tile / kCuts) + 1) / kCuts;
    const int64_t left = shape[1] * (tile % kCuts) / kCuts;
    const int64_t right = shape[1] * ((tile % kCuts) + 1) / kCuts;
    Part part{fmt::format("rows {}-{} of columns {}-{}", top, bottom - 1, left, right - 1)};
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t i = left * shape[2]; i < right * shape[2]; ++i)
        part.places.push_back((row * shape[1] * shape[2]) + i);
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

std::vector<Part> Stretches(size_t size) {
  std::vector<Part> parts;
  const size_t count = std::min<size_t>(size, kCuts * kCuts);
  for (size_t i = 0; i < count; ++i) {
    const size_t first = size * i / count;
    Part part{.places = std::vector<size_t>((size * (i + 1) / count) - first)};
    std::iota(part.places.begin(), part.places.end(), first);
    part.name = part.places.size() == 1 ? fmt::format("value {}", first)
                                        : fmt::format("values {}-{}", first, part.places.back());
    parts.push_back(std::move(part));
  }
  return parts;
}

// `values` with a part as `other` has it.
Values Exchange(Values values, const Part& part, const Values& other, InputKind kind) {
  for (const size_t place : part.places) {
    if (kind != InputKind::kSet) {
      values[place] = other[place];
    } else if (std::erase(values, place) == 0) {
      values.insert(std::ranges::lower_bound(values, place), place);
    }
  }
  return values;
}

// A part for each changed column or added feature.
std::vector<Part> ChangedCells(const Input& input, const Space& space) {
  const Values& root = input.origin.root->values;
  std::vector<Part> parts;
  if (space.kind == InputKind::kSet) {
    Values added;
    std::ranges::set_difference(input.values, root, std::back_inserter(added));
    for (const float feature : added) parts.push_back({"", {static_cast<size_t>(feature)}});
  } else {
    for (const Column& column : SchemaOf(space).columns) {
      parts.push_back({"", std::vector<size_t>(column.width())});
      std::iota(parts.back().places.begin(), parts.back().places.end(), column.first);
    }
  }
  for (Part& part : parts) {
    const Values alone = Exchange(root, part, input.values, space.kind);
    if (alone == root) part.places.clear();
    part.name = fmt::to_string(fmt::join(space.codec->Changes({alone, input.origin}), ", "));
  }
  return parts;
}

}  // namespace

std::string PartsThatMatter(const Harness& harness, const Input& input, const Observation& judged) {
  const Space& space = harness.space;
  Values plain = input.origin.root->values;
  const bool untouched = plain == input.values;
  if (space.codec && (untouched || !space.has_features())) return "";
  if (untouched) {
    const double mean = std::accumulate(plain.begin(), plain.end(), 0.0) / plain.size();
    std::ranges::fill(plain, space.whole ? std::round(mean) : mean);
  }
  std::vector<Part> parts = space.codec                       ? ChangedCells(input, space)
                            : space.kind == InputKind::kImage ? Tiles(space.shape)
                                                              : Stretches(plain.size());
  std::erase_if(parts, [](const Part& part) { return part.places.empty(); });
  const auto margin = [&](const Values& values) {
    const Verdict verdict = harness.Confirm(values, &judged.seed).verdict;
    return verdict.is_finding() ? verdict.margin : 0;
  };
  for (Part& part : parts) part.left = margin(Exchange(input.values, part, plain, space.kind));
  std::ranges::stable_sort(parts, {}, &Part::left);

  constexpr size_t kMostNamed = 6;
  const std::string_view how = untouched ? "flattened" : "put back as the seed has it";
  std::vector<std::string> names;
  for (const Part& part : parts) {
    if (part.left == 0 && names.size() < kMostNamed) names.push_back(part.name);
  }
  if (!names.empty()) {
    const size_t more = std::ranges::count(parts, 0, &Part::left) - names.size();
    return fmt::format("The finding ends when any one of these is {}: {}{}.", how,
                       fmt::join(names, "; "), more > 0 ? fmt::format("; and {} more", more) : "");
  }
  Values values = input.values;
  for (const Part& part : parts | std::views::take(kMostNamed)) {
    values = Exchange(std::move(values), part, plain, space.kind);
    names.push_back(part.name);
    if (margin(values) == 0)
      return fmt::format("The finding ends when all this is {}: {}.", how, fmt::join(names, "; "));
  }
  if (names.empty()) return "";
  return fmt::format("No few parts of the input decide it. The one that matters most is {}.",
                     names[0]);
}

}  // namespace dxp::analysis
