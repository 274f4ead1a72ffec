
#include "fuzzer/analysis/gate.h"

#include <set>

#include "corpus/base/text.h"

namespace dxp::analysis {
namespace {

using State = Rechecked::State;

std::vector<GateBucket> Sort(const GateEvidence& evidence, GateResult& result) {
  std::set<std::string> known;
  std::map<std::string, std::vector<Rechecked>> holding;
  std::set<Path> seen;
  for (const Rechecked& one : evidence.old) {
    known.insert(one.was.empty() ? one.bucket : one.was);
    const std::array lists = {&result.not_judged, &result.still_failing, &result.fixed,
                              &result.ended};
    lists.at(static_cast<size_t>(one.state))->push_back(one);
    if (one.state == State::kHolds) holding[one.bucket].push_back(one);
    seen.insert(one.file.filename());
  }
  for (const Rechecked& one : evidence.fresh.value_or(std::vector<Rechecked>())) {
    if (!seen.insert(one.file.filename()).second) continue;
    if (one.state == State::kNotJudged) result.not_judged.push_back(one);
    if (one.state != State::kHolds) continue;
    (known.contains(one.bucket) ? result.found_again : result.added).push_back(one);
    holding[one.bucket].push_back(one);
  }
  std::vector<GateBucket> buckets;
  for (auto& [name, findings] : holding) {
    std::ranges::stable_sort(findings, std::greater(), &Rechecked::margin);
    buckets.push_back({.name = name,
                       .standing = known.contains(name) ? Standing::kStillFailing : Standing::kNew,
                       .findings = std::move(findings)});
  }
  std::ranges::stable_sort(buckets, std::greater(),
                           [](const GateBucket& bucket) { return bucket.findings[0].margin; });
  std::map<std::string, std::vector<Rechecked>> doubtful;
  for (const Rechecked& one : result.not_judged) {
    doubtful[one.was].push_back(one);
    known.insert(one.was);
  }
  std::set<std::string> ended;
  for (const Rechecked& one : result.ended) ended.insert(one.was);
  for (const Rechecked& one : result.fixed) ended.erase(one.was);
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
void NoteNotJudged(const std::vector<Acceptance>& accepted, GateResult& result) {
  std::map<std::string, size_t> doubts;
  for (const Rechecked& one : result.not_judged) {
    const auto matches = [&](const Acceptance& entry) { return entry.Matches(one.was); };
    if (one.was.empty() || std::ranges::none_of(accepted, matches)) ++doubts[one.doubt];
  }
  for (const auto& [doubt, count] : doubts)
    result.unchecked.push_back(
        fmt::format("{} not judged, since {}", Count(count, "finding"), doubt));
}

void DecideOn(GateBucket& bucket, const std::vector<Acceptance>& accepted,
              const config::GateConfig& config) {
  const auto entry = std::ranges::find_if(
      accepted, [&](const Acceptance& one) { return one.Matches(bucket.name); });
  bucket.outcome = Outcome::kFailed;
  if (entry != accepted.end()) {
    bucket.outcome = Outcome::kAccepted;
    bucket.reason = entry->reason;
  } else if (bucket.standing == Standing::kNotJudged) {
    bucket.reason = bucket.findings[0].doubt;
  } else if (bucket.findings[0].margin < static_cast<float>(config.gate_margin)) {
    bucket.outcome = Outcome::kBelowMargin;
    bucket.reason = fmt::format("below -gate_margin={}", config.gate_margin);
  } else if (config.gate_fail == "none" ||
             (config.gate_fail == "new" && bucket.standing != Standing::kNew)) {
    bucket.outcome = Outcome::kIgnored;
    bucket.reason = "-gate_fail=" + config.gate_fail;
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

GateResult Unfinished(const std::string& why, const config::GateConfig& config) {
  return {.config = config, .unchecked = {why}, .failures = {why}};
}

GateResult Decide(const GateEvidence& evidence, const std::vector<Acceptance>& accepted,
                  const config::GateConfig& config) {
  GateResult result{.config = config,
                    .unused = accepted,
                    .searched = evidence.fresh.has_value(),
                    .old_split = evidence.old_split,
                    .split = evidence.split};
  result.buckets = Sort(evidence, result);
  std::map<Standing, size_t> failed;
  for (GateBucket& bucket : result.buckets) {
    if (bucket.findings.empty()) continue;
    DecideOn(bucket, accepted, config);
    if (bucket.outcome == Outcome::kFailed) ++failed[bucket.standing];
    std::erase_if(result.unused, [&](const Acceptance& one) { return one.Matches(bucket.name); });
  }
  failed.erase(Standing::kNotJudged);
  for (const auto& [standing, count] : failed) {
    result.failures.push_back(standing == Standing::kNew
                                  ? Count(count, "new bucket")
                                  : Count(count, "bucket") + " still failing");
  }
  if (config.gate_max_split && result.split && result.split->percent() > *config.gate_max_split) {
    result.too_many_split = true;
    result.failures.push_back(fmt::format("{:.3g}% of the seeds split, above -gate_max_split={}%",
                                          result.split->percent(), *config.gate_max_split));
  }
  if (!evidence.fatal.empty()) result.failures.insert(result.failures.begin(), evidence.fatal);
  result.rejected = !result.failures.empty();
  NoteNotJudged(accepted, result);
  if (!evidence.search_fault.empty()) result.unchecked.push_back(evidence.search_fault);
  std::ranges::copy(result.unchecked, std::back_inserter(result.failures));
  return result;
}

}  // namespace dxp::analysis
