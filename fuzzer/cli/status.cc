#include <ctime>

#include "corpus/base/process.h"
#include "corpus/base/text.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/campaign_record.h"

namespace dxp::inline cli {
namespace {

// A worker writes at least every 30 seconds, unless one call into a model takes longer.
constexpr double kSilence = 120;
constexpr size_t kMostRows = 16;

struct Stats {
  std::map<std::string, std::string> fields;

  std::string Text(const std::string& key) const {
    return fields.contains(key) ? fields.at(key) : "";
  }
  double Number(const std::string& key) const {
    return std::max(0.0, ParseNumber(Text(key)).value_or(0));
  }
  double Age() const { return std::max(0.0, std::time(nullptr) - Number("last_update")); }
  std::string State() const {
    if (Text("state") == "done") return "done";
    const bool here = Text("host_id") == HostId();
    if (here && !StartOfProcess(static_cast<int>(std::min(Number("fuzzer_pid"), 1e9))))
      return "dead";
    return Age() > kSilence ? "silent" : "running";
  }
};

Stats ReadStats(const Path& file) {
  Stats stats;
  for (const std::string& line : Split(ReadText(file), '\n')) {
    const size_t colon = line.find(':');
    if (colon != std::string::npos)
      stats.fields[std::string(Trim(line.substr(0, colon)))] = Trim(line.substr(colon + 1));
  }
  if (stats.Number("last_update") == 0)
    throw InputError("{} is no fuzzer_stats file.", file.string());
  return stats;
}

std::string Duration(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

void PrintTotals(const state::CampaignRecord& all) {
  fmt::print("{}\n{} runs in {}; {} in {}; {} of {} agreeing seeds split ({})\n",
             fmt::join(all.models, ", "), Grouped(all.runs), Duration(all.seconds),
             Count(all.findings, "finding"), Count(all.buckets, "bucket"), Grouped(all.seeds_split),
             Grouped(all.seeds_agreeing), Percent(all.seeds_split, all.seeds_agreeing));
  for (const state::ModelVerdict& verdict : all.verdicts)
    fmt::print("VERDICT: {} {}\n", verdict.model, ToString(verdict.word));
}

state::CampaignRecord Sum(const std::vector<Stats>& shards) {
  state::CampaignRecord all{.models = Split(shards[0].Text("afl_banner"), ',')};
  for (const Stats& shard : shards) {
    const auto raise = [&](auto& figure, const char* key) {
      figure = std::max<double>(figure, shard.Number(key));
    };
    all.runs += static_cast<size_t>(shard.Number("execs_done"));
    raise(all.seconds, "run_time");
    raise(all.findings, "findings");
    raise(all.buckets, "buckets");
    raise(all.seeds_split, "seeds_split");
    raise(all.seeds_agreeing, "seeds_agreeing");
  }
  return all;
}

// Those in trouble come first, so that they fit on the screen.
void PrintShards(std::vector<Stats> shards) {
  std::ranges::stable_sort(shards, {}, [](const Stats& one) {
    const std::string state = one.State();
    return std::pair(state == "running" || state == "done", ParseNumber(one.Text("shard")));
  });
  constexpr std::string_view kRow = "{:<8}{:<9}{:<17.16}{:>14}{:>9}{:>8}{:>8}{:>10}{:>10}\n";
  fmt::print("\n");
  fmt::print(kRow, "shard", "state", "host", "runs", "exec/s", "ft", "MB", "updated", "last new");
  std::map<std::string, size_t> states;
  for (const Stats& one : shards) {
    ++states[one.State()];
    if (&one - shards.data() >= kMostRows) continue;
    const double found = one.Number("last_find");
    fmt::print(kRow, one.Text("shard"), one.State(), one.Text("host"),
               Grouped(one.Number("execs_done")), Grouped(one.Number("execs_per_sec")),
               one.Text("bitmap_cvg"), one.Text("peak_rss_mb"), Duration(one.Age()),
               found > 0 ? Duration(std::max(0.0, std::time(nullptr) - found)) : "-");
  }
  std::vector<std::string> counts;
  counts.reserve(states.size());
  for (const auto& [state, count] : states) counts.push_back(fmt::format("{} {}", count, state));
  fmt::print("\n{}: {}\n", Count(shards.size(), "shard"), fmt::join(counts, ", "));
}

}  // namespace

int ShowStatus(const Options& options) {
  if (options.paths.empty()) throw InputError("-status=1 needs a campaign's corpus folder.");
  const Path& folder = options.paths[0];
  std::vector<Stats> shards;
  for (const Path& file : state::Workdir("", folder).AllStats()) {
    try {
      shards.push_back(ReadStats(file));
    } catch (const InputError& error) {
      output::Console().warning(error.what());
    }
  }
  const std::optional<state::CampaignRecord> record =
      shards.empty() ? state::ReadCampaignRecord(state::Workdir(folder / ""), output::Console())
                     : Sum(shards);
  if (!record)
    throw InputError("no campaign has worked in {}. Name its corpus folder.", folder.string());
  PrintTotals(*record);
  if (!shards.empty()) PrintShards(std::move(shards));
  return 0;
}

}  // namespace dxp::inline cli
