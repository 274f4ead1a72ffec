#include "fuzzer/report/status.h"

#include <unistd.h>

#include "fuzzer/report/console.h"

namespace dxp {
namespace {

std::string Size(size_t bytes) {
  if (bytes < (1 << 14)) return fmt::format("{}b", bytes);
  return bytes < (1 << 24) ? fmt::format("{}Kb", bytes >> 10) : fmt::format("{}Mb", bytes >> 20);
}

}  // namespace

Status::Status(const Campaign& campaign, Recorder& recorder)
    : campaign_(campaign), recorder_(recorder), terminal_(isatty(STDERR_FILENO) != 0) {}

void Status::Print(std::string_view event) {
  recorder_.Save(/*done=*/event == "DONE");
  printed_at_ = campaign_.watch.Seconds();
  news_ = false;
  if (campaign_.options.verbosity == 0) return;
  const Corpus& corpus = campaign_.corpus;
  const Counters& counters = campaign_.counters;
  const Buckets& found = campaign_.findings.mutants();
  const std::string total =
      counters.other_runs > 0 ? fmt::format(" total: {}", counters.other_runs + counters.runs) : "";
  Say("#{}\t{:<6} cov: {} ft: {} corp: {}/{} exec/s: {:.0f} rss: {}Mb findings: {} buckets: {} "
      "split: {}/{}{}",
      counters.runs, event, campaign_.features.Covered(campaign_.seen), campaign_.seen.count(),
      corpus.seeds().size() + corpus.entries(), Size(corpus.bytes()), counters.runs / printed_at_,
      PeakMegabytes(), found.findings(), found.size(), counters.seeds_split,
      campaign_.seeds_agreeing(), total);
}

// The wait between lines grows with the run: a second at first, at most a minute for news.
void Status::Update(bool progress) {
  news_ |= progress;
  const double now = campaign_.watch.Seconds();
  const double wait = std::clamp(now / 10, 1.0, 60.0) * (news_ ? 1 : 4);
  if (now - printed_at_ >= wait) Print(news_ ? "NEW" : "pulse");
  recorder_.SaveIfDue();
}

// Other tools collect artifacts from these lines, so a log gets all of them, and a person the
// first.
void Status::Announce(const SavedFinding& saved) {
  constexpr size_t kMostOnTerminal = 10;
  if (++announced_ > kMostOnTerminal && terminal_) return;
  const Finding& finding = saved.finding;
  const std::string file = (saved.file.has_parent_path() ? "" : "./") + saved.file.string();
  Say("{}: {}. Test unit written to {}", finding.input.origin.root->name,
      Describe(finding.confirmed, campaign_.harness), file);
  if (announced_ == kMostOnTerminal && terminal_)
    Say("INFO: further artifacts are listed only in {}.", campaign_.findings.Logs());
}

}  // namespace dxp
