#include "fuzzer/output/status_lines.h"

#include <unistd.h>

#include "corpus/base/process.h"
#include "corpus/base/text.h"
#include "fuzzer/output/console.h"
#include "harnesses/domains/text/edits.h"

namespace dxp::output {
namespace {

std::string Size(size_t bytes) {
  if (bytes < (1 << 14)) return fmt::format("{}b", bytes);
  return bytes < (1 << 24) ? fmt::format("{}Kb", bytes >> 10) : fmt::format("{}Mb", bytes >> 20);
}

}  // namespace

void PrintSetting(const Harness& harness, bool with_constraints) {
  const Space& space = harness.space;
  Say("INFO: each input is {}{}.", Describe(space.kind, space.shape),
      space.codec ? "" : fmt::format(", with values from {:.6g} to {:.6g}", space.low, space.high));
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    Say("INFO: {} takes {}, and gives {}. {}; confirmed by {}.", info.name, info.input,
        harness.oracle_spec.positions.kind != Positions::Kind::kNone
            ? DescribeContent(info.all_outputs[info.main_output])
            : fmt::format("{} {}", info.classes, Describe(info.outputs)),
        info.white_box() ? Count(info.neurons, "neuron") : "Black box", info.runtime);
    if (!info.white_box())
      Say("INFO: {} has no neurons or gradients: {}.", info.name, info.black_box_reason);
  }
  for (const std::string& line : harness.other_outputs.plan()) Say("INFO: {}", line);
  if (!with_constraints) return;
  for (const auto& constraint : harness.constraints) {
    Say("INFO: constraint {}: {}.", constraint->name(), constraint->Describe());
  }
  Say("INFO: it is a finding if {}.", harness.oracle->Describe());
  constexpr std::string_view kForPairs[] = {"top1",     "topk",  "regression", "steering", "cosine",
                                            "relative", "boxes", "mask",       "tokens",   "ctc"};
  if (harness.models.size() == 1 && std::ranges::count(kForPairs, harness.oracle_spec.name) > 0) {
    Say("WARNING: with one model, only NaN, Inf and errors are findings. -oracle=label tests its "
        "labels.");
  }
  if (std::ranges::none_of(harness.models,
                           [](const auto& model) { return model->info().white_box(); })) {
    Say("INFO: no model has gradients, so the search is random and led by the margin.");
  }
}

void PrintStatusLine(const engine::Status& status) {
  constexpr std::array kEvents = {"", "INITED", "NEW", "pulse", "DONE"};
  if (status.event == engine::Status::Event::kSaved) return;
  const engine::Counters& counters = status.counters;
  const std::string total =
      counters.other_runs > 0 ? fmt::format(" total: {}", counters.other_runs + counters.runs) : "";
  Say("#{}\t{:<6} cov: {} ft: {} corp: {}/{} exec/s: {:.0f} rss: {}Mb findings: {} buckets: {} "
      "split: {}/{}{}",
      counters.runs, kEvents.at(static_cast<size_t>(status.event)), status.covered, status.features,
      status.corpus_inputs, Size(status.corpus_bytes), counters.runs / status.seconds,
      PeakMegabytes(), status.record.findings, status.record.buckets, counters.seeds_split,
      status.seeds_agreeing, total);
}

void PrintSaved(const Finding& finding, const Path& file, const Harness& harness) {
  Say("{}{}: {}. {}", finding.input.origin.root->name, finding.untouched() ? ", untouched" : "",
      Describe(finding.confirmed, harness), WrittenTo(file));
  if (harness.space.kind == InputKind::kText) Say("  {}", MarkEdits(finding.input));
}

void PrintCoverage(const std::vector<state::CampaignRecord::Coverage>& coverage) {
  for (const auto& one : coverage)
    Say("COVERAGE: {} {} {}/{}", one.model, one.criterion, one.covered, one.total);
  for (const auto& one : coverage) {
    for (const auto& [layer, covered, total] : one.layers)
      Say("LAYER: {} {} {} {}/{}", one.model, layer, one.criterion, covered, total);
  }
}

void PrintFinalStats(const engine::CampaignResult& result, double slowest_call,
                     double seconds_in_models) {
  const engine::Status& status = result.status;
  const engine::Counters& counters = status.counters;
  PrintStat("number_of_executed_units", counters.runs);
  PrintStat("average_exec_per_sec", counters.runs / status.seconds);
  PrintStat("new_units_added", counters.entries_added);
  PrintStat("slowest_unit_time_sec", slowest_call);
  PrintStat("peak_rss_mb", PeakMegabytes());
  PrintStat("features", status.features);
  PrintStat("seeds", counters.seeds);
  PrintStat("seeds_differing", counters.seeds_differing);
  PrintStat("seeds_fatal", counters.seeds_fatal);
  PrintStat("seeds_tied", status.seeds_tied);
  PrintStat("seeds_split", counters.seeds_split);
  PrintStat("findings", status.record.findings);
  PrintStat("new_findings", status.new_findings);
  PrintStat("buckets", status.record.buckets);
  PrintStat("artifacts", status.files + status.seed_files);
  PrintStat("unconfirmed", counters.unconfirmed);
  PrintStat("total_executed_units", counters.other_runs + counters.runs);
  PrintStat("units_retired", counters.entries_retired);
  PrintStat("model_time_ms", 1000 * seconds_in_models);
  PrintStat("cpu_time_ms", std::clock() / (CLOCKS_PER_SEC / 1000));
  for (const auto& [name, earned] : result.mutators) {
    Say("MUTATOR: {:<8} runs: {} searches: {} split: {} findings: {} buckets: {} coverage: {}",
        name, earned.runs, earned.searches, earned.seeds, earned.findings, earned.buckets,
        earned.discoveries);
  }
}

}  // namespace dxp::output
