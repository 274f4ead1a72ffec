
#include "fuzzer/analysis/set_cover.h"

#include <algorithm>
#include <queue>
#include <ranges>

namespace dxp::analysis {

std::vector<size_t> Cover(const std::vector<size_t>& sets, const FeaturesOfSet& features_of,
                          Bitmap& seen) {
  const Bitmap before = seen;
  const auto wanted = [&](size_t set) {
    std::vector<Feature> features = features_of(set);
    std::erase_if(features, [&](Feature feature) { return before.Has(feature); });
    return features;
  };
  // What a set adds only falls, so an old figure is a bound, and only the best needs a new one.
  using Bound = std::pair<size_t, ptrdiff_t>;
  std::priority_queue<Bound> queue;
  for (ptrdiff_t i = 0; i < std::ssize(sets); ++i) queue.emplace(SIZE_MAX, -i);
  std::vector<size_t> chosen;
  std::vector<uint32_t> holders;
  while (!queue.empty()) {
    Bound bound = queue.top();
    queue.pop();
    const std::vector<Feature> features = wanted(sets[-bound.second]);
    bound.first = std::ranges::count_if(features, [&](Feature one) { return !seen.Has(one); });
    if (bound.first == 0) continue;
    if (!queue.empty() && bound < queue.top()) {
      queue.push(bound);
      continue;
    }
    chosen.push_back(sets[-bound.second]);
    seen.Add(features);
    holders.resize(std::max<size_t>(holders.size(), size_t{1} + std::ranges::max(features)));
    for (const Feature feature : features) ++holders[feature];
  }

  std::vector<size_t> needed;
  for (const size_t set : chosen | std::views::reverse) {
    const std::vector<Feature> features = wanted(set);
    if (std::ranges::any_of(features, [&](Feature one) { return holders[one] == 1; })) {
      needed.push_back(set);
    } else {
      for (const Feature feature : features) --holders[feature];
    }
  }
  std::ranges::sort(needed);
  return needed;
}

}  // namespace dxp::analysis
