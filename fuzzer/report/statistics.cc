// The closing lines that other programs read.

#include "fuzzer/report/console.h"
#include "fuzzer/report/summary.h"
#include "fuzzer/engine/campaign.h"

namespace dxp {

void PrintCoverage(const Campaign& campaign) {
  const auto info = [&](const auto& section) {
    return &campaign.harness.models[section.model]->info();
  };
  for (const auto& section : campaign.features.sections()) {
    const Tally tally = section.Count(campaign.seen);
    Say("COVERAGE: {} {} {}/{}", info(section)->name, section.name, tally.covered, tally.total);
  }
  for (size_t model = 0; model < campaign.neighbours.size(); ++model) {
    Say("COVERAGE: {} ann {}/{}", campaign.harness.models[model]->info().name,
        campaign.neighbours[model].size(), Neighbours::kMost);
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
  const Counters& counters = campaign.counters;
  const Findings& findings = campaign.findings;
  PrintStat("number_of_executed_units", counters.runs);
  PrintStat("average_exec_per_sec", counters.runs / campaign.watch.Seconds());
  PrintStat("new_units_added", counters.entries_added);
  PrintStat("slowest_unit_time_sec", campaign.watch.SlowestCall());
  PrintStat("peak_rss_mb", PeakMegabytes());
  PrintStat("features", campaign.seen.count());
  PrintStat("seeds", counters.seeds);
  PrintStat("seeds_differing", counters.seeds_differing);
  PrintStat("seeds_fatal", counters.seeds_fatal);
  PrintStat("seeds_tied", campaign.tied.size());
  PrintStat("seeds_split", counters.seeds_split);
  PrintStat("findings", findings.mutants().findings());
  PrintStat("new_findings", findings.found_now());
  PrintStat("buckets", findings.mutants().size());
  PrintStat("artifacts", findings.mutants().files() + findings.untouched().files());
  PrintStat("unconfirmed", counters.unconfirmed);
  PrintStat("total_executed_units", counters.other_runs + counters.runs);
  PrintStat("units_retired", counters.entries_retired);
  PrintStat("model_time_ms", 1000 * campaign.watch.SecondsInModels());
  PrintStat("cpu_time_ms", std::clock() / (CLOCKS_PER_SEC / 1000));
  for (const auto& [name, earned] : campaign.scheduler.Totals()) {
    Say("MUTATOR: {:<8} runs: {} searches: {} split: {} findings: {} buckets: {} coverage: {}",
        name, earned.runs, earned.searches, earned.seeds, earned.findings, earned.buckets,
        earned.discoveries);
  }
}

}  // namespace dxp
