#include "fuzzer/libfuzzer/judge.h"

#include <unistd.h>

#include <array>
#include <span>

#include "fuzzer/output/console.h"

namespace dxp::libfuzzer {
namespace {

// libFuzzer tells 2^21 features apart, eight for each counter. A quarter of them is left to
// instrumented code.
constexpr size_t kCounters = 3 << 16;

// A count from each of the ranges that libFuzzer takes for a feature of its own.
constexpr std::array<uint8_t, 8> kCounts = {1, 2, 3, 4, 8, 16, 32, 128};

// libFuzzer finds them by the section's name, and clears them before each input.
[[gnu::used, gnu::retain,
  gnu::section("__libfuzzer_extra_counters")]] alignas(64) std::array<uint8_t, kCounters> counters;

// Shows libFuzzer the features of the input that it is running, as its extra counters. Even with no
// features the input marks one, since libFuzzer needs something in its corpus.
void ShowFeatures(std::span<const Feature> features) {
  counters[0] = 1;
  for (const Feature feature : features) {
    const size_t place = size_t{feature} + 1;
    counters[place % kCounters] = kCounts[(place / kCounters) % kCounts.size()];
  }
}

[[noreturn]] void Crash(const Input& input, const Confirmed& confirmed, const Harness& harness) {
  output::Say("=={}== ERROR: dxp-libfuzzer: {} on {}: {}", getpid(),
              ToString(confirmed.verdict.kind), input.origin.root->name,
              Describe(confirmed, harness));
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
  engine::Campaign& campaign = *session_.campaign;
  const engine::BatchOutputs outputs = engine::RunModels(
      harness_,
      {{input.values}, campaign.coverage.features.size() > 0 ? Taps::kNeurons : Taps::kNone});
  Outcome outcome{{engine::ScoresOf(outputs, 0)}};
  if (mode == Mode::kFuzz) Decide(input, outputs.HasOtherFault(0), outcome);
  if (new_bytes > 0 && (outcome.answer.found || !HasRoom(new_bytes))) return outcome;
  engine::FeaturesOf(outputs, 0, campaign.coverage.features, features_);
  ShowFeatures(features_);
  outcome.discovery = campaign.coverage.seen.Add(features_) > 0;
  if (outcome.discovery) corpus_bytes_ += new_bytes;
  return outcome;
}

// libFuzzer keeps whatever has a new feature, so the only way to bound its corpus is to show none.
bool Judge::HasRoom(size_t new_bytes) {
  const size_t megabytes = session_.dry.campaign.search.max_corpus_mb;
  if (!full_ && corpus_bytes_ + new_bytes > megabytes << 20) {
    full_ = true;
    output::Say(
        "INFO: the corpus has reached --max_corpus_mb={}, so new coverage of neurons is no longer "
        "kept. -merge=1 makes room.",
        megabytes);
  }
  return !full_;
}

const Judge::Untouched& Judge::SeedOf(const RootPtr& root) {
  if (const auto known = roots_.find(root->hash); known != roots_.end()) return known->second;
  const Finding seed = ConfirmSeed(harness_, root);
  if (seed.holds() && session_.findings) session_.findings->Record(seed);
  return roots_[root->hash] = {seed.seed, seed.holds()};
}

void Judge::Replay(const Input& input) {
  const Confirmed confirmed =
      ConfirmFinding(harness_, input, &SeedOf(input.origin.root).reference).confirmed;
  if (confirmed.verdict.is_finding()) Crash(input, confirmed, harness_);
  output::Say("  No finding: {}", Describe(confirmed, harness_));
}

void Judge::Decide(const Input& input, bool other_fault, Outcome& outcome) {
  const RootPtr& root = input.origin.root;
  const Matrix& scores = outcome.answer.scores;
  if (input.values == root->values) {
    if (other_fault || harness_.oracle->JudgeSeed(scores).kind != Verdict::Kind::kAgreement)
      SeedOf(root);
    return;
  }
  const auto& [reference, differs] = SeedOf(root);
  const Verdict verdict = harness_.oracle->Judge(scores, reference);
  SharedFindings& findings = *session_.findings;
  // Under the user's pre-processing, the models may differ on a seed that the searches have.
  outcome.answer.found = differs;
  if (differs || !(verdict.is_finding() || other_fault)) return;
  outcome.answer.found =
      verdict.is_finding() &&
      std::ranges::count(findings.mutants().Of(root->hash),
                         DisagreementBucket(reference.label, verdict.labels)) > 0;
  if (outcome.answer.found) return;

  const Finding finding = ConfirmFinding(harness_, input, &reference);
  outcome.answer.found = finding.holds();
  if (outcome.answer.found) outcome.novelty = findings.Record(finding);
  if (!outcome.novelty.finding) return;
  if (Seed* seed = session_.Find(*root)) ++seed->findings;
  const size_t most = session_.dry.campaign.store.max_findings;
  if (++found_ == most || (most == 0 && !session_.arguments.keep_going))
    Crash(input, finding.confirmed, harness_);
}

}  // namespace dxp::libfuzzer
