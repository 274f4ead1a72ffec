#include "corpus/base/text.h"
#include "fuzzer/cli/flag_setters.h"

namespace dxp {
namespace {

Shard ReadShard(const std::string& text) {
  constexpr size_t kMostShards = 100'000;
  const std::vector<std::string> parts = Split(text, '/');
  try {
    if (parts.size() == 2) {
      const auto count = ReadWhole<size_t>(parts[1], 1, kMostShards);
      return {ReadWhole<size_t>(parts[0], 0, count - 1), count};
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): one message serves all slips.
  }
  throw InputError("must be I/N, with I from 0 to N-1: the shards of four are 0/4 to 3/4.");
}

}  // namespace

std::vector<Flag> CampaignFlags() {
  constexpr size_t kMostMegabytes = size_t{1} << 30;
  return {
      {"shard", "I/N",
       "Be process I, from 0, of N that share the corpus and the artifact prefix. Each searches "
       "its own part of the seeds.",
       Set(&Options::shard, ReadShard)},
      {"reload", "1",
       "Seconds between looks for what other processes add to the corpus; 0 is never.",
       Amount(&Options::reload)},
      {"max_seed_mb", "N",
       "Seeds beyond this much memory wait in $TMPDIR. It is 1024, or an eighth of -rss_limit_mb "
       "if that is less.",
       Whole(&Options::max_seed_mb, 0, kMostMegabytes)},
  };
}

}  // namespace dxp
