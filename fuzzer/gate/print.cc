#include "corpus/base/text.h"
#include "fuzzer/gate/outputs.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/replay_command.h"

namespace dxp {
namespace {

constexpr size_t kMostListed = 20;

void Row(std::string_view title, const std::string& text) { Say("  {:<15}{}", title, text); }

std::string Share(const SplitShare& share) {
  return fmt::format("{} of {} ({})", Grouped(share.split), Grouped(share.seeds),
                     Percent(share.split, share.seeds));
}

void PrintBuckets(const GateRuling& ruling, Standing standing, std::string_view title,
                  const std::string& findings) {
  std::vector<const RuledBucket*> buckets;
  for (const RuledBucket& bucket : ruling.buckets) {
    if (bucket.standing == standing) buckets.push_back(&bucket);
  }
  std::ranges::stable_partition(buckets,
                                [](const auto* one) { return one->outcome == Outcome::kFailed; });
  Row(title, fmt::format("{}; {}", Count(buckets.size(), "bucket"), findings));
  for (const RuledBucket* bucket :
       std::span(buckets).first(std::min(kMostListed, buckets.size()))) {
    if (bucket->findings.empty()) {
      Say("    ok    {}", bucket->name);
    } else if (standing == Standing::kNotJudged && bucket->outcome == Outcome::kFailed) {
      Say("    FAIL  {}  {}", bucket->name, bucket->reason);
    } else if (bucket->outcome == Outcome::kFailed) {
      const Rechecked& worst = bucket->findings[0];
      Say("    FAIL  {}  {}: {}", bucket->name, worst.file.string(), worst.answers);
    } else {
      Say("    ok    {}  {}{}", bucket->name,
          bucket->outcome == Outcome::kAccepted ? "accepted: " : "", bucket->reason);
    }
  }
  if (buckets.size() > kMostListed)
    Say("    and {} more, which -gate_json lists", Grouped(buckets.size() - kMostListed));
}

}  // namespace

void PrintRuling(const GateRuling& ruling, const Options& options) {
  const size_t old = ruling.fixed.size() + ruling.ended.size() + ruling.still_failing.size() +
                     ruling.not_judged.size();
  const auto of_old = [&](const std::vector<Rechecked>& part) {
    return fmt::format("{} of {}", Grouped(part.size()), Count(old, "old finding"));
  };
  Say("");
  PrintBuckets(ruling, Standing::kFixed, "Fixed", of_old(ruling.fixed));
  if (!ruling.ended.empty()) {
    PrintBuckets(
        ruling, Standing::kEnded, "Ended",
        of_old(ruling.ended) + ", which held only under the preprocessing of version 0.2.0");
  }
  if (!ruling.not_judged.empty())
    PrintBuckets(ruling, Standing::kNotJudged, "Not judged",
                 Count(ruling.not_judged.size(), "finding"));
  PrintBuckets(
      ruling, Standing::kStillFailing, "Still failing",
      of_old(ruling.still_failing) +
          (ruling.searched ? fmt::format(", and {} found again", Grouped(ruling.found_again.size()))
                           : ""));
  PrintBuckets(ruling, Standing::kNew, "New",
               ruling.searched ? Count(ruling.added.size(), "fresh finding")
                               : "there was no search, which needs seeds and a limit");
  if (ruling.split)
    Row("Seeds split",
        Share(*ruling.split) + (ruling.old_split ? "; before, " + Share(*ruling.old_split) : ""));
  const auto worst = std::ranges::find(ruling.buckets, Outcome::kFailed, &RuledBucket::outcome);
  if (worst != ruling.buckets.end())
    Row("Replay it", ReplayCommand(options, worst->findings[0].file));
  Say("");
  for (const Acceptance& entry : ruling.unused)
    Say("WARNING: {}: `{}` matches no finding that holds.", entry.place, entry.pattern);
  if (!ruling.unchecked.empty())
    Say("ERROR: the gate is incomplete: {}.", fmt::join(ruling.unchecked, "; "));
  if (ruling.failures.empty()) return Say("GATE: passed");
  Say("GATE: failed: {}", fmt::join(ruling.failures, "; "));
}

}  // namespace dxp
