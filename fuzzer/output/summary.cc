
#include "fuzzer/output/summary.h"

#include "corpus/base/text.h"
#include "corpus/formats/codec.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/print_verdicts.h"
#include "fuzzer/state/replay_command.h"

namespace dxp::engine {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrongTally, model, what, wrong, total)
}

namespace dxp::output {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary::Row, title, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, runs, found_now, tried, closest_margin, wrong,
                                   unchecked, verdicts, seconds, stop, dry, campaign_runs,
                                   searchable, needed_margin, findings, buckets, files, logs,
                                   features, seeds, worst, coverage)

namespace {

using Rows = std::vector<Summary::Row>;

std::string Share(size_t part, size_t whole, std::string_view what) {
  return fmt::format("{} of {} {} ({})", Grouped(part), Grouped(whole), what, Percent(part, whole));
}

std::string Why(engine::StopReason reason) {
  switch (reason) {
    case engine::StopReason::kFindings:
      return "-max_findings reached";
    case engine::StopReason::kCoverage:
      return "-stop_on_coverage reached";
    case engine::StopReason::kPlateau:
      return "nothing new for -stop_on_plateau";
    case engine::StopReason::kStopFile:
      return "the stop file exists";
    case engine::StopReason::kState:
      return "a runtime keeps state";
    default:
      return "";
  }
}

void AddEarlier(const engine::CampaignResult& result, Rows& rows) {
  const engine::Status& status = result.status;
  const auto& [holding, lapsed, change] = result.rejudged;
  if (holding + lapsed > 0) {
    rows.push_back({"Judged again", fmt::format("{} of {} still hold{}", Grouped(holding),
                                                Count(holding + lapsed, "earlier artifact"),
                                                change.empty() ? "" : "; " + change)});
  }
  const engine::Counters& counters = status.counters;
  const size_t logged = result.logged_seeds;
  if (const size_t here = counters.seeds_differing + counters.seeds_fatal; logged > here) {
    rows.push_back({"Other seeds", fmt::format("the models differ on {} of earlier runs",
                                               Count(logged - here, "more seed"))});
  }
}

Rows SeedRows(const engine::CampaignResult& result, const Harness& harness, bool dry) {
  const engine::Status& status = result.status;
  const engine::Counters& counters = status.counters;
  const size_t all = counters.seeds + counters.seeds_fatal;
  Rows rows = {{"Already differ", Share(counters.seeds_differing, all, "untouched seeds")}};
  if (status.seeds_tied > 0)
    rows[0].text += fmt::format("; {} more by less than the margin", Grouped(status.seeds_tied));
  if (const size_t fatal = result.fatal_inputs; fatal > 0) {
    const size_t others = fatal - counters.seeds_fatal;
    rows.push_back(
        {"Crash or hang", Share(counters.seeds_fatal, all, "untouched seeds") +
                              (others > 0 ? ", and " + Count(others, "other input") : "")});
  }
  if (const Noise& noise = status.record.noise;
      noise.seeds > 0 && harness.models.size() > 1 &&
      harness.oracle_spec.positions.kind == Positions::Kind::kNone) {
    rows.push_back(
        {"Noise",
         fmt::format(
             "on untouched seeds the scores differ by {:.3g} (median) and {:.3g} (99th percentile)",
             noise.median, noise.high)});
  }
  AddEarlier(result, rows);
  const bool found = status.record.findings > 0;
  if (status.seeds_agreeing == 0 || (dry && !found)) return rows;
  rows.push_back(
      {"Seeds split", Share(counters.seeds_split, status.seeds_agreeing, "agreeing seeds")});
  for (int label = 0; found && label < std::ssize(result.split_by_class); ++label) {
    const Tally& tally = result.split_by_class[label];
    rows.push_back({"", Share(tally.covered, tally.total, "labelled " + harness.NameOf(label))});
  }
  return rows;
}

Rows RowsOf(const Finding& finding, const Harness& harness) {
  const Origin& origin = finding.input.origin;
  const std::string label =
      harness.has_classes() ? ", labelled " + harness.NameOf(finding.seed.label) + "," : "";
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

Rows WorstRows(const engine::CampaignResult& result, const Harness& harness,
               const config::HarnessConfig& settings) {
  const std::optional<state::Findings::Worst>& worst = result.worst;
  if (!worst) return {};
  const auto& [file, line] = worst->logged;
  const std::optional<Finding>& finding = worst->finding;
  Rows rows = finding ? RowsOf(*finding, harness)
                      : Rows{{"Worst finding", line.fields.value("error", line.bucket)},
                             {"", "from " + line.fields.value("seed", "a seed")}};
  rows.push_back({"Replay it", state::ReplayCommand(settings, file)});
  return rows;
}

Rows CoverageRows(const engine::CampaignResult& result, const Harness& harness) {
  Rows rows;
  std::string title = "Coverage";
  for (const auto& model : harness.models) {
    std::vector<std::string> figures;
    for (const auto& one : result.status.record.coverage) {
      if (one.model == model->info().name)
        figures.push_back(one.criterion + ' ' + Percent(one.covered, one.total));
    }
    if (figures.empty()) continue;
    rows.push_back({std::exchange(title, ""),
                    fmt::format("{}: {}", model->info().name, fmt::join(figures, ", "))});
  }
  title = "Notes";
  for (const std::string& note : result.notes) rows.push_back({std::exchange(title, ""), note});
  return rows;
}

void PrintRows(const std::vector<Summary::Row>& rows) {
  for (const auto& [title, text] : rows) PrintRow(title, text);
}

void PrintFindings(const Summary& summary) {
  std::string text =
      fmt::format("{} in {}", Grouped(summary.findings), Count(summary.buckets, "bucket"));
  if (summary.found_now < summary.findings)
    text += fmt::format(", {} new in this run", Grouped(summary.found_now));
  if (summary.files > 0)
    text += fmt::format("; {} listed in {}", Count(summary.files, "file"), summary.logs);
  PrintRow("Findings", text);
  if (!summary.verdicts.empty() &&
      std::ranges::all_of(summary.verdicts, &state::ModelVerdict::flips_pass))
    PrintRow("", "they come from rounding, and fail the run only with -fail_on=disagreement");
}

void PrintAttempts(const Summary& summary) {
  std::vector<std::string> tried;
  for (const auto& [name, runs] : summary.tried) {
    if (runs > 0) tried.push_back(fmt::format("{} {}", name, Grouped(runs)));
  }
  if (tried.empty()) {
    PrintRow("Nothing tried", summary.searchable == 0 ? "the models differ on every seed"
                                                      : "the seeds used up the run's limit");
    return;
  }
  PrintRow("Nothing new", fmt::format("runs by mutator: {}", fmt::join(tried, ", ")));
  if (summary.findings > 0 || summary.needed_margin == 0) return;
  PrintRow("Closest margin",
           fmt::format("{:.4f} of the {} needed", summary.closest_margin, summary.needed_margin));
}

void PrintWrong(const std::vector<engine::WrongTally>& tallies) {
  std::string what;
  for (const engine::WrongTally& one : tallies) {
    if (one.total == 0) continue;
    PrintRow(std::exchange(what, one.what) == one.what ? "" : "Wrong",
             fmt::format("{} on {} of {} ({})", one.model, Grouped(one.wrong),
                         Count(one.total, one.what), Percent(one.wrong, one.total)));
  }
}

}  // namespace

Summary Summarise(const engine::CampaignResult& result, const Harness& harness,
                  const config::HarnessConfig& settings, bool dry) {
  const engine::Status& status = result.status;
  const engine::Counters& counters = status.counters;

  const float needed = harness.oracle->min_margin();
  Summary summary{.runs = counters.runs,
                  .found_now = status.new_findings,
                  .closest_margin = counters.closest_margin,
                  .wrong = result.wrong,
                  .unchecked = result.unchecked,
                  .verdicts = result.verdicts,
                  .seconds = status.seconds,
                  .stop = Why(result.stop),
                  .dry = dry,
                  .campaign_runs = counters.other_runs + counters.runs,
                  .searchable = status.seeds_agreeing + status.seeds_tied,
                  .needed_margin = std::isinf(needed) ? 0 : needed,
                  .findings = status.record.findings,
                  .buckets = status.record.buckets,
                  .files = status.files,
                  .logs = status.logs,
                  .features = status.features,
                  .seeds = SeedRows(result, harness, dry),
                  .worst = WorstRows(result, harness, settings),
                  .coverage = CoverageRows(result, harness)};
  for (const auto& [name, earned] : result.mutators) summary.tried.emplace_back(name, earned.runs);
  return summary;
}

void Summary::Join(const Summary& other) {
  runs += other.runs;
  found_now += other.found_now;
  for (const auto& [name, more] : other.tried) {
    auto known = std::ranges::find(tried, name, [](const auto& one) { return one.first; });
    if (known == tried.end()) known = tried.insert(known, {name, 0});
    known->second += more;
  }
  closest_margin = std::max(closest_margin, other.closest_margin);
  for (size_t i = 0; i < std::min(wrong.size(), other.wrong.size()); ++i) {
    wrong[i].wrong += other.wrong[i].wrong;
    wrong[i].total += other.wrong[i].total;
  }
  for (const std::string& gap : other.unchecked) {
    if (std::ranges::count(unchecked, gap) == 0) unchecked.push_back(gap);
  }
  state::JoinVerdicts(other.verdicts, verdicts);
  campaign_runs = std::max(campaign_runs, other.campaign_runs);
  if (other.features >= features) {
    features = other.features;
    coverage = other.coverage;
  }
  if (other.findings < findings) return;
  const auto take = [&](auto... fields) { ((this->*fields = other.*fields), ...); };
  take(&Summary::findings, &Summary::buckets, &Summary::files, &Summary::logs, &Summary::seeds,
       &Summary::worst);
}

void PrintSummary(const Summary& summary) {
  Say("Done {} runs in {:.0f} second(s){}", summary.runs, summary.seconds,
      summary.stop.empty() ? "" : " (" + summary.stop + ")");
  Say("");
  PrintVerdicts(summary.verdicts, Path(summary.logs).parent_path());
  if (summary.campaign_runs > summary.runs)
    PrintRow("Campaign",
             Grouped(summary.campaign_runs) + " runs, with earlier ones and other shards");
  PrintRows(summary.seeds);
  if (summary.findings > 0) PrintFindings(summary);
  PrintRows(summary.worst);
  if (!summary.dry && summary.found_now == 0) PrintAttempts(summary);
  std::string_view title = "Not checked";
  for (const std::string& gap : summary.unchecked) PrintRow(std::exchange(title, ""), gap);
  PrintRows(summary.coverage);
  PrintWrong(summary.wrong);
}

std::string EncodeSummary(const Summary& summary) { return ToLine(summary); }

Summary DecodeSummary(const std::string& line) { return Json::parse(line); }

}  // namespace dxp::output
