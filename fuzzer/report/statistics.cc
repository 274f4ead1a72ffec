// The closing lines that other programs read.

#include "fuzzer/report/console.h"
#include "fuzzer/report/summary.h"

namespace dxp {

void PrintCoverage(const Campaign& campaign) {
  const auto info = [&](const auto& section) {
    return &campaign.harness.models[section.model]->info();
  };
  for (const auto& section : campaign.features.sections()) {
    const Tally tally = section.Count(campaign.seen);
    Say("COVERAGE: {} {} {}/{}", info(section)->name, section.name, tally.covered, tally.total);
  }
  for (const auto& section : campaign.features.sections()) {
    for (const Layer& layer : info(section)->layers) {
      const Tally tally = section.Count(campaign.seen, layer.first, layer.size);
      Say("LAYER: {} {} {} {}/{}", info(section)->name, layer.name, section.name, tally.covered,
          tally.total);
    }
  }
}

void PrintFinalStats(const Campaign& campaign) {
  const auto stat = [](const std::string& key, size_t value) {
    Say("{:<31} {}", "stat::" + key + ":", value);
  };
  const Counters& counters = campaign.counters;
  const Findings& findings = campaign.findings;
  stat("number_of_executed_units", counters.runs);
  stat("average_exec_per_sec", counters.runs / campaign.watch.Seconds());
  stat("new_units_added", counters.entries_added);
  stat("slowest_unit_time_sec", campaign.watch.SlowestCall());
  stat("peak_rss_mb", PeakMegabytes());
  stat("features", campaign.seen.count());
  stat("seeds", counters.seeds);
  stat("seeds_differing", counters.seeds_differing);
  stat("seeds_tied", campaign.tied.size());
  stat("seeds_split", counters.seeds_split);
  stat("findings", findings.mutants().findings());
  stat("new_findings", findings.found_now());
  stat("buckets", findings.mutants().size());
  stat("artifacts", findings.mutants().files() + findings.untouched().files());
  stat("unconfirmed", counters.unconfirmed);
  stat("total_executed_units", counters.other_runs + counters.runs);
  stat("units_retired", counters.entries_retired);
  for (const auto& [name, earned] : campaign.scheduler.Totals()) {
    Say("MUTATOR: {:<8} runs: {} searches: {} split: {} findings: {} buckets: {} coverage: {}",
        name, earned.runs, earned.searches, earned.seeds, earned.findings, earned.buckets,
        earned.discoveries);
  }
}

}  // namespace dxp
