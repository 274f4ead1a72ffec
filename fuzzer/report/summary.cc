#include "fuzzer/report/summary.h"

#include "corpus/codec.h"
#include "corpus/text.h"
#include "fuzzer/report/console.h"
#include "fuzzer/report/replay_command.h"

namespace dxp {
namespace {

void Row(std::string_view title, const std::string& text) { Say("  {:<15}{}", title, text); }

std::string Share(size_t part, size_t whole, std::string_view what) {
  return fmt::format("{} of {} {} ({})", Grouped(part), Grouped(whole), what, Percent(part, whole));
}

std::string_view Why(Stop reason) {
  switch (reason) {
    case Stop::kFindings:
      return " (-max_findings reached)";
    case Stop::kCoverage:
      return " (-stop_on_coverage reached)";
    case Stop::kPlateau:
      return " (nothing new for -stop_on_plateau)";
    case Stop::kStopFile:
      return " (the stop file exists)";
    case Stop::kSignal:
      return " (interrupted)";
    case Stop::kRequest:
      return " (asked to stop)";
    case Stop::kMemory:
      return " (out of memory)";
    default:
      return "";
  }
}

void PrintChanges(const std::vector<std::string>& changes) {
  constexpr size_t kListed = 20;
  for (size_t i = 0; i < std::min(kListed, changes.size()); ++i) Row("", "  " + changes[i]);
  if (changes.size() > kListed) Row("", fmt::format("  and {} more", changes.size() - kListed));
}

// With two classes, such as malicious and benign, the way of a flip matters most.
void PrintSplitByClass(const Campaign& campaign) {
  std::array<Tally, 2> tallies;
  if (!campaign.harness.has_classes() || campaign.harness.classes() != tallies.size()) return;
  const std::vector<Seed>& seeds = campaign.corpus.seeds();
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (campaign.tied.contains(i)) continue;
    ++tallies.at(seeds[i].label).total;
    tallies.at(seeds[i].label).covered += seeds[i].findings > 0 ? 1 : 0;
  }
  for (const int label : {0, 1}) {
    Row("", Share(tallies[label].covered, tallies[label].total,
                  "labelled " + campaign.harness.NameOf(label)));
  }
}

void PrintFindings(const Campaign& campaign) {
  const Findings& findings = campaign.findings;
  const Buckets& found = findings.mutants();
  Row("Seeds split",
      Share(campaign.counters.seeds_split, campaign.seeds_agreeing(), "agreeing seeds"));
  if (found.findings() == 0) return;
  PrintSplitByClass(campaign);
  std::string text =
      fmt::format("{} in {}", Grouped(found.findings()), Count(found.size(), "bucket"));
  if (findings.found_now() < found.findings())
    text += fmt::format(", {} new in this run", Grouped(findings.found_now()));
  if (found.files() > 0) {
    text += fmt::format("; {} listed in {}", Count(found.files(), "file"), findings.Logs());
  }
  Row("Findings", text);
  if (const auto& worst = findings.worst()) {
    const Finding& finding = worst->finding;
    Row("Worst finding", Describe(finding.confirmed, campaign.harness));
    const Origin& origin = finding.input.origin;
    const std::string label =
        campaign.harness.has_classes()
            ? ", labelled " + campaign.harness.NameOf(finding.seed_label) + ","
            : "";
    Row("", fmt::format("from {}{} under {}", origin.root->name, label, origin.rule.constraint));
    if (const auto& codec = campaign.harness.space.codec)
      PrintChanges(codec->Changes(finding.input));
    Row("Replay it", ReplayCommand(campaign.options, worst->file));
  }
}

void PrintAttempts(const Campaign& campaign) {
  std::vector<std::string> tried;
  for (const auto& [name, earned] : campaign.scheduler.Totals()) {
    if (earned.runs > 0) tried.push_back(fmt::format("{} {}", name, Grouped(earned.runs)));
  }
  if (tried.empty()) {
    Row("Nothing tried", campaign.corpus.seeds().empty() ? "the models differ on every seed"
                                                         : "the seeds used up the run's limit");
    return;
  }
  Row("Nothing new", fmt::format("runs by mutator: {}", fmt::join(tried, ", ")));
  if (campaign.findings.mutants().findings() > 0) return;
  const float needed = campaign.harness.oracle->min_margin();
  if (std::isinf(needed)) return;
  Row("Closest margin",
      fmt::format("{:.4f} of the {} needed", campaign.counters.closest_margin, needed));
}

void PrintCoverageRows(const Campaign& campaign) {
  std::map<int, std::vector<std::string>> by_model;
  for (const auto& section : campaign.features.sections()) {
    const Tally tally = section.Count(campaign.seen);
    by_model[section.model].push_back(section.name + ' ' + Percent(tally.covered, tally.total));
  }
  std::string_view title = "Coverage";
  for (const auto& [model, figures] : by_model) {
    Row(std::exchange(title, ""), fmt::format("{}: {}", campaign.harness.models[model]->info().name,
                                              fmt::join(figures, ", ")));
  }
}

}  // namespace

void PrintSummary(const Campaign& campaign) {
  const Counters& counters = campaign.counters;
  Say("Done {} runs in {:.0f} second(s){}", counters.runs, campaign.watch.Seconds(),
      Why(campaign.watch.reason()));
  std::string differing = Share(counters.seeds_differing, counters.seeds, "untouched seeds");
  if (!campaign.tied.empty())
    differing += fmt::format("; {} more by less than the margin", Grouped(campaign.tied.size()));
  Say("");
  if (counters.other_runs > 0) {
    Row("Campaign",
        Grouped(counters.other_runs + counters.runs) + " runs, with earlier ones and other shards");
  }
  Row("Already differ", differing);
  if (const Noise& noise = campaign.noise; noise.seeds > 0 && campaign.harness.models.size() > 1) {
    Row("Noise", fmt::format("the scores of untouched seeds lie {:.3g} apart at the median, and "
                             "{:.3g} at the 99th percentile",
                             noise.median, noise.high));
  }
  if (!campaign.options.dry() || campaign.findings.found_now() > 0) PrintFindings(campaign);
  if (!campaign.options.dry() && campaign.findings.found_now() == 0) PrintAttempts(campaign);
  PrintCoverageRows(campaign);
  std::string_view title = "Notes";
  for (const std::string& note : campaign.scheduler.Notes()) Row(std::exchange(title, ""), note);
}

}  // namespace dxp
