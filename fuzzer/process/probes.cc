#include "fuzzer/process/probes.h"

namespace dxp {

std::vector<Input> SpreadSeeds(const std::vector<Sample>& samples, size_t most,
                               const std::function<bool(uint64_t)>& barred) {
  std::vector<Input> seeds;
  const size_t count = std::min(most, samples.size());
  size_t next = 0;
  for (size_t i = 0; i < count; ++i) {
    for (next = std::max(next, i * samples.size() / count); next < samples.size();) {
      const Sample& sample = samples[next++];
      const RootPtr root = sample.origin ? sample.origin->root
                           : sample.root ? sample.root
                                         : MakeRoot(sample.values, sample.name);
      if (barred(root->hash)) continue;
      seeds.push_back({root->values, {root}});
      break;
    }
  }
  if (seeds.empty()) throw InputError("a model fails on every seed. Check its input and runtime.");
  return seeds;
}

Probes ProbesOf(const std::vector<Input>& seeds, bool plain) {
  Probes probes{.noise = !plain};
  for (size_t i = 0; i < (plain ? kProbes : seeds.size()); ++i)
    probes.seeds.push_back(seeds[i % seeds.size()].values);
  return probes;
}

void CheckRoom(size_t limit) {
  if (limit == 0 || PeakMegabytes() < 0.9 * limit) return;
  throw InputError(
      "the runtimes, models and seeds alone take {} MB, so -rss_limit_mb={} leaves no room. Raise "
      "it.",
      PeakMegabytes(), limit);
}

}  // namespace dxp
