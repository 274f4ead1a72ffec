
#include "fuzzer/output/afl_files.h"

#include <unistd.h>

#include "corpus/base/process.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp::output {
namespace {

constexpr int kVersion = 1;
constexpr std::string_view kPlotHeader =
    "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, "
    "saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found, findings, "
    "buckets, seeds_split";

std::string Density(const engine::Status& status) {
  const size_t features = std::max<size_t>(status.possible_features, 1);
  return fmt::format("{:.2f}%", 100.0 * status.features / features);
}

std::string Rate(const engine::Status& status) {
  return fmt::format("{:.2f}", status.counters.runs / status.seconds);
}

void Plot(const Path& file, const engine::Status& status) {
  const state::CampaignRecord& record = status.record;
  AppendLine(
      file, fmt::format("{:.0f}, 0, 0, {}, {}, 0, {}, {}, 0, 0, {}, {}, {}, {}, {}, {}",
                        record.seconds, status.corpus_inputs, status.seeds_pending, Density(status),
                        status.files, Rate(status), record.runs, status.features, record.findings,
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

void AflFiles::WriteStats(const Path& file, const engine::Status& status) const {
  const state::CampaignRecord& record = status.record;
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

  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  add("version", kVersion);
  add("start_time", record.updated - static_cast<int64_t>(status.seconds));
  add("last_update", record.updated);
  add("run_time", static_cast<int64_t>(record.seconds));
  add("fuzzer_pid", getpid());
  add("host", host.data());
  add("host_id", HostId());
  add("shard", fmt::format("{}/{}", shard_.index, shard_.count));
  add("state", status.event == engine::Status::Event::kDone ? "done" : "running");
  add("execs_done", record.runs);
  add("execs_per_sec", Rate(status));
  // Since the last write, which is at most half a minute ago.
  const double recent = std::max(status.seconds - written_at_, 1e-3);
  add("execs_ps_last_min", fmt::format("{:.2f}", (status.counters.runs - written_runs_) / recent));
  add("corpus_count", status.corpus_inputs);
  add("corpus_bytes", status.corpus_bytes);
  add("pending_total", status.seeds_pending);
  add("edges_found", status.features);
  add("total_edges", status.possible_features);
  add("bitmap_cvg", Density(status));
  add("coverage", record.history.back().coverage);
  // afl-whatsup adds these up, so a shard gives only its own.
  add("saved_crashes", shard_.count > 1 ? own_files_ : status.files);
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
  add("afl_banner", state::WithRelativePaths(fmt::to_string(fmt::join(record.models, ","))));
  WriteFile(file, text, Sync::kNo);
}

void AflFiles::Write(const engine::Status& status) {
  const state::CampaignRecord& record = status.record;
  if (!status.suffix) return;
  const std::string& suffix = *status.suffix;
  const bool done = status.event == engine::Status::Event::kDone;
  const size_t found = status.new_findings + status.counters.entries_added;
  if (std::exchange(found_, found) < found) last_find_ = record.updated;
  const size_t findings = status.new_findings;
  if (std::exchange(findings_, findings) < findings) last_crash_ = record.updated;
  if (shard_.count > 1) {
    const Path log = workdir_.Log(suffix);
    own_files_ += std::ranges::count_if(own_log_.Read(log), [](const std::string& line) {
      return line.find(R"("kind":"seed")") == std::string::npos;
    });
  }
  WriteStats(workdir_.Stats(suffix), status);
  written_at_ = status.seconds;
  written_runs_ = status.counters.runs;

  const Path plot = workdir_.Plot(suffix);
  const double now = status.seconds;
  const bool first = plotted_at_ < 0;
  if (first) ShowToAflTools(workdir_.state(), suffix);
  if (first && ReadLines(plot, /*repair=*/true).empty()) AppendLine(plot, kPlotHeader);
  if (!first && !done && now - plotted_at_ < std::clamp(now / 10, 5.0, 60.0)) return;
  Plot(plot, status);
  plotted_at_ = now;
}

}  // namespace dxp::output
