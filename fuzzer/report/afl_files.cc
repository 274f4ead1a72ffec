#include "fuzzer/report/afl_files.h"

#include <unistd.h>

#include "corpus/base/process.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp {
namespace {

constexpr int kVersion = 1;
constexpr std::string_view kPlotHeader =
    "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, "
    "saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found, findings, "
    "buckets, seeds_split";

size_t CorpusCount(const Campaign& campaign) {
  return campaign.corpus.seeds().size() + campaign.corpus.entries();
}

size_t Pending(const Campaign& campaign) {
  return std::ranges::count_if(campaign.corpus.Searched(), [&](size_t seed) {
    return campaign.corpus.seeds()[seed].searches == 0;
  });
}

std::string Density(const Campaign& campaign) {
  const size_t features = std::max<size_t>(campaign.features.size(), 1);
  return fmt::format("{:.2f}%", 100.0 * campaign.seen.count() / features);
}

std::string Rate(const Campaign& campaign) {
  return fmt::format("{:.2f}", campaign.counters.runs / campaign.watch.Seconds());
}

void Plot(const Path& file, const Campaign& campaign, const CampaignRecord& record) {
  AppendLine(file, fmt::format("{:.0f}, 0, 0, {}, {}, 0, {}, {}, 0, 0, {}, {}, {}, {}, {}, {}",
                               record.seconds, CorpusCount(campaign), Pending(campaign),
                               Density(campaign), campaign.findings.mutants().files(),
                               Rate(campaign), record.runs, campaign.seen.count(), record.findings,
                               record.buckets, record.seeds_split));
}

// afl-whatsup looks one folder deep for `fuzzer_setup` or, in older versions, `fuzzer_stats`. A
// campaign does not need it, and goes on where the file system has no links.
void ShowToAflTools(const Path& state, const std::string& suffix) {
  const Path folder = state.string() + suffix;
  CreateFolder(folder);
  WriteFile(folder / "fuzzer_setup", "# command line:\ndxp-fuzz\n");
  if (suffix.empty()) return;
  for (const std::string name : {"fuzzer_stats", "plot_data"}) {
    std::error_code ignored;
    std::filesystem::create_symlink(".." / state.filename() / (name + suffix), folder / name,
                                    ignored);
  }
}

}  // namespace

void AflFiles::WriteStats(const Path& file, const Campaign& campaign, const CampaignRecord& record,
                          bool done) const {
  std::string text;
  // AFL's tools have a shell read the values.
  const auto add = [&](std::string_view key, const auto& value) {
    std::string word = fmt::to_string(value);
    const auto is_unsafe = [](unsigned char byte) {
      return byte < ' ' || byte == '"' || byte == '$' || byte == '`' || byte == '\\';
    };
    std::ranges::replace_if(word, is_unsafe, '?');
    text += fmt::format("{:<18}: {}\n", key, word);
  };
  const Options& options = campaign.options;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  add("version", kVersion);
  add("start_time", record.updated - static_cast<int64_t>(campaign.watch.Seconds()));
  add("last_update", record.updated);
  add("run_time", static_cast<int64_t>(record.seconds));
  add("fuzzer_pid", getpid());
  add("host", host.data());
  add("host_id", HostId());
  add("shard", fmt::format("{}/{}", options.shard.index, options.shard.count));
  add("state", done ? "done" : "running");
  add("execs_done", record.runs);
  add("execs_per_sec", Rate(campaign));
  // Since the last write, which is at most half a minute ago.
  const double recent = std::max(campaign.watch.Seconds() - written_at_, 1e-3);
  add("execs_ps_last_min",
      fmt::format("{:.2f}", (campaign.counters.runs - written_runs_) / recent));
  add("corpus_count", CorpusCount(campaign));
  add("corpus_bytes", campaign.corpus.bytes());
  add("pending_total", Pending(campaign));
  add("edges_found", campaign.seen.count());
  add("total_edges", campaign.features.size());
  add("bitmap_cvg", Density(campaign));
  add("coverage", record.history.back().coverage);
  // afl-whatsup adds these up, so a shard gives only its own.
  add("saved_crashes", options.shard.count > 1 ? own_files_ : campaign.findings.mutants().files());
  add("findings", record.findings);
  add("buckets", record.buckets);
  add("seeds", record.seeds);
  add("seeds_differing", record.seeds_differing);
  add("seeds_agreeing", record.seeds_agreeing);
  add("seeds_split", record.seeds_split);
  add("last_find", last_find_);
  add("last_crash", last_crash_);
  // afl-whatsup computes with these, which have no meaning here.
  for (const char* key : {"cycles_done", "cur_item", "pending_favs", "last_hang", "exec_timeout"})
    add(key, 0);
  add("peak_rss_mb", PeakMegabytes());
  add("afl_banner", WithRelativePaths(fmt::to_string(fmt::join(record.models, ","))));
  WriteFile(file, text);
}

void AflFiles::Write(const Campaign& campaign, const CampaignRecord& record, bool done) {
  const std::optional<Store>& store = campaign.corpus.store();
  if (!store) return;
  const std::string& suffix = store->lease().suffix();
  const size_t found = campaign.findings.found_now() + campaign.counters.entries_added;
  if (std::exchange(found_, found) < found) last_find_ = record.updated;
  const size_t findings = campaign.findings.found_now();
  if (std::exchange(findings_, findings) < findings) last_crash_ = record.updated;
  if (campaign.options.shard.count > 1) {
    const Path log = LogPath(campaign.options.artifact_prefix).replace_extension(suffix + ".jsonl");
    own_files_ += std::ranges::count_if(own_log_.Read(log), [](const std::string& line) {
      return line.find(R"("kind":"seed")") == std::string::npos;
    });
  }
  WriteStats(campaign.state / ("fuzzer_stats" + suffix), campaign, record, done);
  written_at_ = campaign.watch.Seconds();
  written_runs_ = campaign.counters.runs;

  const Path plot = campaign.state / ("plot_data" + suffix);
  const double now = campaign.watch.Seconds();
  const bool first = plotted_at_ < 0;
  if (first) ShowToAflTools(campaign.state, suffix);
  if (first && ReadLines(plot, /*repair=*/true).empty()) AppendLine(plot, kPlotHeader);
  if (!first && !done && now - plotted_at_ < std::clamp(now / 10, 5.0, 60.0)) return;
  Plot(plot, campaign, record);
  plotted_at_ = now;
}

}  // namespace dxp
