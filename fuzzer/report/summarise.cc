// Puts into words how a campaign stands.

#include "corpus/formats/codec.h"
#include "corpus/base/text.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/replay_command.h"
#include "fuzzer/report/summary.h"
#include "fuzzer/engine/campaign.h"

namespace dxp {
namespace {

using Rows = std::vector<Summary::Row>;

std::string Share(size_t part, size_t whole, std::string_view what) {
  return fmt::format("{} of {} {} ({})", Grouped(part), Grouped(whole), what, Percent(part, whole));
}

std::string Why(Stop reason) {
  switch (reason) {
    case Stop::kFindings:
      return "-max_findings reached";
    case Stop::kCoverage:
      return "-stop_on_coverage reached";
    case Stop::kPlateau:
      return "nothing new for -stop_on_plateau";
    case Stop::kStopFile:
      return "the stop file exists";
    case Stop::kSignal:
      return "interrupted";
    case Stop::kRequest:
      return "asked to stop";
    case Stop::kMemory:
      return "out of memory";
    default:
      return "";
  }
}

// With two classes, such as malicious and benign, the way of a flip matters most.
void AddSplitByClass(const Campaign& campaign, Rows& rows) {
  std::array<Tally, 2> tallies;
  if (!campaign.harness.has_classes() || campaign.harness.classes() != tallies.size()) return;
  const std::vector<Seed>& seeds = campaign.corpus.seeds();
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (campaign.tied.contains(i)) continue;
    ++tallies.at(seeds[i].label).total;
    tallies.at(seeds[i].label).covered += seeds[i].findings > 0 ? 1 : 0;
  }
  for (const int label : {0, 1}) {
    rows.push_back({"", Share(tallies[label].covered, tallies[label].total,
                              "labelled " + campaign.harness.NameOf(label))});
  }
}

void AddEarlier(const Campaign& campaign, Rows& rows) {
  const auto& [holding, lapsed, change] = campaign.findings.rejudged();
  if (holding + lapsed > 0) {
    rows.push_back({"Judged again", fmt::format("{} of {} still hold{}", Grouped(holding),
                                                Count(holding + lapsed, "earlier artifact"),
                                                change.empty() ? "" : "; " + change)});
  }
  const Counters& counters = campaign.counters;
  const size_t logged = campaign.findings.untouched().seeds();
  if (const size_t here = counters.seeds_differing + counters.seeds_fatal; logged > here) {
    rows.push_back({"Other seeds", fmt::format("the models differ on {} of earlier runs",
                                               Count(logged - here, "more seed"))});
  }
}

Rows SeedRows(const Campaign& campaign) {
  const Counters& counters = campaign.counters;
  const size_t all = counters.seeds + counters.seeds_fatal;
  Rows rows = {{"Already differ", Share(counters.seeds_differing, all, "untouched seeds")}};
  if (!campaign.tied.empty())
    rows[0].text += fmt::format("; {} more by less than the margin", Grouped(campaign.tied.size()));
  if (const size_t fatal = campaign.watch.perils().findings.size(); fatal > 0) {
    const size_t others = fatal - counters.seeds_fatal;
    rows.push_back(
        {"Crash or hang", Share(counters.seeds_fatal, all, "untouched seeds") +
                              (others > 0 ? ", and " + Count(others, "other input") : "")});
  }
  if (const Noise& noise = campaign.noise; noise.seeds > 0 && campaign.harness.models.size() > 1) {
    rows.push_back({"Noise", fmt::format("the scores of untouched seeds lie {:.3g} apart at the "
                                         "median, and {:.3g} at the 99th percentile",
                                         noise.median, noise.high)});
  }
  AddEarlier(campaign, rows);
  const bool found = campaign.findings.mutants().findings() > 0;
  if (campaign.seeds_agreeing() == 0 || (campaign.options.dry() && !found)) return rows;
  rows.push_back(
      {"Seeds split", Share(counters.seeds_split, campaign.seeds_agreeing(), "agreeing seeds")});
  if (found) AddSplitByClass(campaign, rows);
  return rows;
}

Rows RowsOf(const Finding& finding, const Harness& harness) {
  const Origin& origin = finding.input.origin;
  const std::string label =
      harness.has_classes() ? ", labelled " + harness.NameOf(finding.seed_label) + "," : "";
  Rows rows = {{"Worst finding", Describe(finding.confirmed, harness)},
               {"", finding.untouched() ? fmt::format("on {}, untouched", origin.root->name)
                                        : fmt::format("from {}{} under {}", origin.root->name,
                                                      label, origin.rule.constraint)}};
  if (!harness.space.codec) return rows;
  constexpr size_t kListed = 20;
  const std::vector<std::string> changes = harness.space.codec->Changes(finding.input);
  for (size_t i = 0; i < std::min(kListed, changes.size()); ++i)
    rows.push_back({"", "  " + changes[i]});
  if (changes.size() > kListed)
    rows.push_back({"", fmt::format("  and {} more", changes.size() - kListed)});
  return rows;
}

Rows WorstRows(const Campaign& campaign) {
  const std::optional<Findings::Worst>& worst = campaign.findings.worst();
  if (!worst) return {};
  const auto& [file, line] = worst->logged;
  std::optional<Finding> finding = worst->finding;
  if (!finding) finding = campaign.Rejudge(worst->logged);
  Rows rows = finding ? RowsOf(*finding, campaign.harness)
                      : Rows{{"Worst finding", line.fields.value("error", line.bucket)},
                             {"", "from " + line.fields.value("seed", "a seed")}};
  rows.push_back({"Replay it", ReplayCommand(campaign.options, file)});
  return rows;
}

Rows CoverageRows(const Campaign& campaign) {
  std::map<int, std::vector<std::string>> by_model;
  for (const auto& section : campaign.features.sections()) {
    const Tally tally = section.Count(campaign.seen);
    by_model[section.model].push_back(section.name + ' ' + Percent(tally.covered, tally.total));
  }
  Rows rows;
  std::string title = "Coverage";
  for (const auto& [model, figures] : by_model) {
    rows.push_back({std::exchange(title, ""),
                    fmt::format("{}: {}", campaign.harness.models[model]->info().name,
                                fmt::join(figures, ", "))});
  }
  title = "Notes";
  for (const std::string& note : campaign.scheduler.Notes())
    rows.push_back({std::exchange(title, ""), note});
  return rows;
}

}  // namespace

Summary Summarise(const Campaign& campaign, const WrongCounts& wrong) {
  const Counters& counters = campaign.counters;
  const Buckets& found = campaign.findings.mutants();
  const float needed = campaign.harness.oracle->min_margin();
  Summary summary{.runs = counters.runs,
                  .found_now = campaign.findings.found_now(),
                  .closest_margin = counters.closest_margin,
                  .wrong = wrong.tallies(),
                  .unchecked = campaign.harness.Unchecked(),
                  .seconds = campaign.watch.Seconds(),
                  .stop = Why(campaign.watch.reason()),
                  .dry = campaign.options.dry(),
                  .campaign_runs = counters.other_runs + counters.runs,
                  .searchable = campaign.corpus.seeds().size(),
                  .needed_margin = std::isinf(needed) ? 0 : needed,
                  .findings = found.findings(),
                  .buckets = found.size(),
                  .files = found.files(),
                  .logs = campaign.findings.Logs(),
                  .features = campaign.seen.count(),
                  .seeds = SeedRows(campaign),
                  .worst = WorstRows(campaign),
                  .coverage = CoverageRows(campaign)};
  for (const auto& [name, earned] : campaign.scheduler.Totals())
    summary.tried.emplace_back(name, earned.runs);
  if (counters.seeds_late > 0)
    summary.unchecked.push_back(Count(counters.seeds_late, "seed") + ", for lack of time");
  if (counters.seeds_barred > 0)
    summary.unchecked.push_back(Count(counters.seeds_barred, "seed") +
                                " that our own graph dies of");
  return summary;
}

}  // namespace dxp
