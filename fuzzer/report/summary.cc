#include "fuzzer/report/summary.h"

#include "corpus/base/json.h"
#include "corpus/base/text.h"
#include "fuzzer/report/console.h"

namespace dxp {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrongTally, model, what, wrong, total)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary::Row, title, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, runs, found_now, tried, closest_margin, wrong,
                                   unchecked, seconds, stop, dry, campaign_runs, searchable,
                                   needed_margin, findings, buckets, files, logs, features, seeds,
                                   worst, coverage)

namespace {

void PrintRow(std::string_view title, const std::string& text) { Say("  {:<15}{}", title, text); }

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

void PrintWrong(const std::vector<WrongTally>& tallies) {
  std::string what;
  for (const WrongTally& one : tallies) {
    if (one.total == 0) continue;
    PrintRow(std::exchange(what, one.what) == one.what ? "" : "Wrong",
             fmt::format("{} on {} of {} ({})", one.model, Grouped(one.wrong),
                         Count(one.total, one.what), Percent(one.wrong, one.total)));
  }
}

}  // namespace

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

}  // namespace dxp
