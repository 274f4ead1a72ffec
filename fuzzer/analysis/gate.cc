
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
              const config::GateConfig& config, bool is_rounding) {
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
  } else if (is_rounding && config.gate_fail.empty() && config.gate_margin == 0) {
    bucket.outcome = Outcome::kRounding;
    bucket.reason = "the rounding of a healthy twin";
  }
}

// Findings of the kind `layer` are only the evidence for a verdict, and are accepted with it.
void AcceptWithVerdict(const std::vector<GateVerdict>& verdicts, GateBucket& bucket) {
  if (bucket.outcome != Outcome::kFailed || !bucket.name.starts_with("layer:")) return;
  for (const GateVerdict& one : verdicts) {
    if (one.verdict.word != state::VerdictWord::kFaulty || one.outcome != Outcome::kAccepted)
      continue;
    bucket.outcome = Outcome::kAccepted;
    bucket.reason = one.reason;
  }
}

// Without a search, only the old findings tell how many seeds change their answer.
bool SeedsAreWithinLimit(const GateEvidence& evidence, const GateResult& result) {
  if (std::ranges::any_of(evidence.verdicts, [](const auto& verdict) { return verdict.seeds > 0; }))
    return true;
  const auto changed = std::ranges::count_if(
      result.still_failing, [](const Rechecked& one) { return one.bucket.starts_with("seed:"); });
  return evidence.old_split && 100.0 * changed <= evidence.max_changed * evidence.old_split->seeds;
}

// Models that are only `different` are ruled on by their buckets, if there are any.
void DecideOnVerdicts(const GateEvidence& evidence, const std::vector<Acceptance>& accepted,
                      GateResult& result) {
  const bool any_holds =
      !result.still_failing.empty() || !result.added.empty() || !result.found_again.empty();
  for (const state::ModelVerdict& verdict : evidence.verdicts) {
    const size_t place = result.verdicts.size();
    GateVerdict& one = result.verdicts.emplace_back(verdict);
    if (!verdict.fails()) continue;
    const std::string word = ToString(verdict.word);
    const auto matches = [&](const Acceptance& entry) { return entry.Matches("verdict:" + word); };
    const auto is_known = [&](const state::VerdictCause& cause) {
      return std::ranges::count(evidence.old_verdicts[place].causes, cause.layer, &Fault::layer) >
             0;
    };
    const bool is_old = place < evidence.old_verdicts.size()
                            ? evidence.old_verdicts[place].word == verdict.word &&
                                  std::ranges::all_of(verdict.causes, is_known)
                            : !result.still_failing.empty() && result.added.empty();
    const std::string& fail = result.config.gate_fail;
    one.outcome = Outcome::kIgnored;
    if (const auto entry = std::ranges::find_if(accepted, matches); entry != accepted.end()) {
      one.outcome = Outcome::kAccepted;
      one.reason = entry->reason;
      std::erase_if(result.unused, matches);
    } else if (verdict.word == state::VerdictWord::kDifferent && any_holds) {
      one.reason = "its buckets decide";
    } else if (fail == "none" || (fail == "new" && is_old)) {
      one.reason = "-gate_fail=" + fail;
    } else {
      one.outcome = Outcome::kFailed;
      result.failures.push_back(fmt::format("{} is {}", verdict.model, word));
    }
  }
}

}  // namespace

std::string ToString(Standing standing) {
  constexpr std::array kNames = {"fixed", "still_failing", "new", "ended", "not_judged"};
  return kNames.at(static_cast<size_t>(standing));
}

std::string ToString(Outcome outcome) {
  constexpr std::array kNames = {"passed",       "failed",  "accepted",
                                 "below_margin", "ignored", "rounding"};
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
  DecideOnVerdicts(evidence, accepted, result);
  const bool few_seeds_change = SeedsAreWithinLimit(evidence, result);
  std::map<Standing, size_t> failed;
  for (GateBucket& bucket : result.buckets) {
    if (bucket.findings.empty()) continue;
    DecideOn(bucket, accepted, config,
             state::IsRounding(bucket.name, evidence.verdicts) &&
                 (few_seeds_change || !bucket.name.starts_with("seed:")));
    AcceptWithVerdict(result.verdicts, bucket);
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
  if (evidence.search_fault.empty() && result.searched && state::AnyUnknown(evidence.verdicts))
    result.unchecked.emplace_back("too little was checked for a verdict");
  if (!evidence.search_fault.empty()) result.unchecked.push_back(evidence.search_fault);
  std::ranges::copy(result.unchecked, std::back_inserter(result.failures));
  return result;
}

}  // namespace dxp::analysis
