#include "fuzzer/libfuzzer/judge.h"

#include <unistd.h>

#include "fuzzer/libfuzzer/counters.h"
#include "fuzzer/report/console.h"
#include "fuzzer/engine/runner.h"

namespace dxp::libfuzzer {
namespace {

[[noreturn]] void Crash(const Input& input, const Confirmed& confirmed, const Harness& harness) {
  Say("=={}== ERROR: dxp-libfuzzer: {} on {}: {}", getpid(), ToString(confirmed.verdict.kind),
      input.origin.root->name, Describe(confirmed, harness));
  std::abort();
}

}  // namespace

Judge::Judge(Session& session)
    : session_(session), harness_(session.harness), corpus_bytes_(session.units->mutant_bytes()) {}

Outcome Judge::Run(const Input& input, size_t new_bytes) {
  const Mode mode = session_.arguments.mode;
  if (mode == Mode::kReplay) {
    Replay(input);
    return {};
  }
  Campaign& campaign = *session_.campaign;
  const Examined examined = Examine(
      harness_, {{input.values}, campaign.features.size() > 0 ? Taps::kNeurons : Taps::kNone});
  Outcome outcome{{ScoresOf(examined, 0)}};
  if (mode == Mode::kFuzz) Decide(input, examined.HasOtherFault(0), outcome);
  if (new_bytes > 0 && (outcome.answer.found || !HasRoom(new_bytes))) return outcome;
  FeaturesOf(examined, 0, campaign.features, features_);
  ShowFeatures(features_);
  outcome.discovery = campaign.seen.Add(features_) > 0;
  if (outcome.discovery) corpus_bytes_ += new_bytes;
  return outcome;
}

// libFuzzer keeps whatever has a new feature, so the only way to bound its corpus is to show none.
bool Judge::HasRoom(size_t new_bytes) {
  const size_t megabytes = session_.dry.max_corpus_mb;
  if (!full_ && corpus_bytes_ + new_bytes > megabytes << 20) {
    full_ = true;
    Say("INFO: the corpus has reached --max_corpus_mb={}, so new coverage of neurons is no longer "
        "kept. -merge=1 makes room.",
        megabytes);
  }
  return !full_;
}

const Judge::Untouched& Judge::Settle(const RootPtr& root) {
  if (const auto known = roots_.find(root->hash); known != roots_.end()) return known->second;
  const Confirmed confirmed = harness_.Confirm(root->values);
  const Untouched untouched{harness_.oracle->Refer(confirmed.scores),
                            confirmed.verdict.is_finding()};
  if (untouched.differs && session_.recorder)
    session_.recorder->Record({{root->values, {root}}, untouched.reference.label, confirmed});
  return roots_[root->hash] = untouched;
}

void Judge::Replay(const Input& input) {
  const Confirmed confirmed = harness_.Confirm(input.values, &Settle(input.origin.root).reference);
  if (confirmed.verdict.is_finding()) Crash(input, confirmed, harness_);
  Say("  No finding: {}", Describe(confirmed, harness_));
}

void Judge::Decide(const Input& input, bool other_fault, Outcome& outcome) {
  const RootPtr& root = input.origin.root;
  const Matrix& scores = outcome.answer.scores;
  if (input.values == root->values) {
    if (other_fault || harness_.oracle->JudgeSeed(scores).kind != Verdict::Kind::kAgreement)
      Settle(root);
    return;
  }
  const auto& [reference, differs] = Settle(root);
  const Verdict verdict = harness_.oracle->Judge(scores, reference);
  Recorder& recorder = *session_.recorder;
  // Under the user's pre-processing, the models may differ on a seed that the searches have.
  outcome.answer.found = differs;
  if (differs || !(verdict.is_finding() || other_fault)) return;
  outcome.answer.found =
      verdict.is_finding() &&
      std::ranges::count(recorder.mutants().Of(root->hash),
                         DisagreementBucket(reference.label, verdict.labels)) > 0;
  if (outcome.answer.found) return;

  const Finding finding{input, reference.label, harness_.Confirm(input.values, &reference)};
  outcome.answer.found = finding.confirmed.verdict.is_finding();
  if (outcome.answer.found) outcome.novelty = recorder.Record(finding);
  if (!outcome.novelty.finding) return;
  if (Seed* seed = session_.Find(*root)) ++seed->findings;
  const size_t most = session_.dry.max_findings;
  if (++found_ == most || (most == 0 && !session_.arguments.keep_going))
    Crash(input, finding.confirmed, harness_);
}

}  // namespace dxp::libfuzzer
