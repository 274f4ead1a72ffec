#include "fuzzer/gate/ruling.h"

#include <set>

#include "corpus/base/text.h"

namespace dxp {
namespace {

using State = Rechecked::State;

std::vector<RuledBucket> Sort(const GateEvidence& evidence, GateRuling& ruling) {
  std::set<std::string> known;
  std::map<std::string, std::vector<Rechecked>> holding;
  std::set<Path> seen;
  for (const Rechecked& one : evidence.old) {
    known.insert(one.was.empty() ? one.bucket : one.was);
    const std::array lists = {&ruling.not_judged, &ruling.still_failing, &ruling.fixed,
                              &ruling.ended};
    lists.at(static_cast<size_t>(one.state))->push_back(one);
    if (one.state == State::kHolds) holding[one.bucket].push_back(one);
    seen.insert(one.file.filename());
  }
  for (const Rechecked& one : evidence.fresh.value_or(std::vector<Rechecked>())) {
    if (!seen.insert(one.file.filename()).second) continue;
    if (one.state == State::kNotJudged) ruling.not_judged.push_back(one);
    if (one.state != State::kHolds) continue;
    (known.contains(one.bucket) ? ruling.found_again : ruling.added).push_back(one);
    holding[one.bucket].push_back(one);
  }
  std::vector<RuledBucket> buckets;
  for (auto& [name, findings] : holding) {
    std::ranges::stable_sort(findings, std::greater(), &Rechecked::margin);
    buckets.push_back({.name = name,
                       .standing = known.contains(name) ? Standing::kStillFailing : Standing::kNew,
                       .findings = std::move(findings)});
  }
  std::ranges::stable_sort(buckets, std::greater(),
                           [](const RuledBucket& bucket) { return bucket.findings[0].margin; });
  std::map<std::string, std::vector<Rechecked>> doubtful;
  for (const Rechecked& one : ruling.not_judged) {
    doubtful[one.was].push_back(one);
    known.insert(one.was);
  }
  std::set<std::string> ended;
  for (const Rechecked& one : ruling.ended) ended.insert(one.was);
  for (const Rechecked& one : ruling.fixed) ended.erase(one.was);
  for (const std::string& name : known) {
    if (name.empty() || holding.contains(name)) continue;
    const Standing gone = ended.contains(name) ? Standing::kEnded : Standing::kFixed;
    buckets.push_back({.name = name,
                       .standing = doubtful.contains(name) ? Standing::kNotJudged : gone,
                       .findings = doubtful[name]});
  }
  return buckets;
}

// What is accepted passes whether it holds or not.
void NoteNotJudged(const std::vector<Acceptance>& accepted, GateRuling& ruling) {
  std::map<std::string, size_t> doubts;
  for (const Rechecked& one : ruling.not_judged) {
    const auto matches = [&](const Acceptance& entry) { return entry.Matches(one.was); };
    if (one.was.empty() || std::ranges::none_of(accepted, matches)) ++doubts[one.doubt];
  }
  for (const auto& [doubt, count] : doubts)
    ruling.unchecked.push_back(
        fmt::format("{} not judged, since {}", Count(count, "finding"), doubt));
}

void RuleOn(RuledBucket& bucket, const std::vector<Acceptance>& accepted,
            const GateOptions& options) {
  const auto entry = std::ranges::find_if(
      accepted, [&](const Acceptance& one) { return one.Matches(bucket.name); });
  bucket.outcome = Outcome::kFailed;
  if (entry != accepted.end()) {
    bucket.outcome = Outcome::kAccepted;
    bucket.reason = entry->reason;
  } else if (bucket.standing == Standing::kNotJudged) {
    bucket.reason = bucket.findings[0].doubt;
  } else if (bucket.findings[0].margin < static_cast<float>(options.gate_margin)) {
    bucket.outcome = Outcome::kBelowMargin;
    bucket.reason = fmt::format("below -gate_margin={}", options.gate_margin);
  } else if (options.gate_fail == "none" ||
             (options.gate_fail == "new" && bucket.standing != Standing::kNew)) {
    bucket.outcome = Outcome::kIgnored;
    bucket.reason = "-gate_fail=" + options.gate_fail;
  }
}

}  // namespace

std::string ToString(Standing standing) {
  constexpr std::array kNames = {"fixed", "still_failing", "new", "ended", "not_judged"};
  return kNames.at(static_cast<size_t>(standing));
}

std::string ToString(Outcome outcome) {
  constexpr std::array kNames = {"passed", "failed", "accepted", "below_margin", "ignored"};
  return kNames.at(static_cast<size_t>(outcome));
}

GateRuling Unfinished(const std::string& why) { return {.unchecked = {why}, .failures = {why}}; }

GateRuling Decide(const GateEvidence& evidence, const std::vector<Acceptance>& accepted,
                  const GateOptions& options) {
  GateRuling ruling{.unused = accepted,
                    .searched = evidence.fresh.has_value(),
                    .old_split = evidence.old_split,
                    .split = evidence.split};
  ruling.buckets = Sort(evidence, ruling);
  std::map<Standing, size_t> failed;
  for (RuledBucket& bucket : ruling.buckets) {
    if (bucket.findings.empty()) continue;
    RuleOn(bucket, accepted, options);
    if (bucket.outcome == Outcome::kFailed) ++failed[bucket.standing];
    std::erase_if(ruling.unused, [&](const Acceptance& one) { return one.Matches(bucket.name); });
  }
  failed.erase(Standing::kNotJudged);
  for (const auto& [standing, count] : failed) {
    ruling.failures.push_back(standing == Standing::kNew
                                  ? Count(count, "new bucket")
                                  : Count(count, "bucket") + " still failing");
  }
  if (options.gate_max_split && ruling.split && ruling.split->percent() > *options.gate_max_split) {
    ruling.too_many_split = true;
    ruling.failures.push_back(fmt::format("{:.3g}% of the seeds split, above -gate_max_split={}%",
                                          ruling.split->percent(), *options.gate_max_split));
  }
  if (!evidence.fatal.empty()) ruling.failures.insert(ruling.failures.begin(), evidence.fatal);
  ruling.rejected = !ruling.failures.empty();
  NoteNotJudged(accepted, ruling);
  if (!evidence.search_fault.empty()) ruling.unchecked.push_back(evidence.search_fault);
  std::ranges::copy(ruling.unchecked, std::back_inserter(ruling.failures));
  return ruling;
}

}  // namespace dxp
