#include "fuzzer/libfuzzer/handover.h"

#include <sys/resource.h>

#include "corpus/base/text.h"
#include "fuzzer/report/console.h"
#include "fuzzer/report/summary.h"
#include "fuzzer/state/findings_log.h"

namespace dxp::libfuzzer {
namespace {

// libFuzzer runs its seeds one at a time. The searches start from the others all the same.
constexpr size_t kMostSeeds = 4096;

// As libFuzzer measures it, which includes what the parent process held.
size_t ResidentMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

}  // namespace

Handover::Handover(Session& session)
    : session_(session), flags_(session.arguments.flags), paths_(session.dry.paths) {
  const Mode mode = session.arguments.mode;
  LimitMemory();
  if (mode == Mode::kFuzz) OfferSeeds();
  for (const Path& file : mode == Mode::kFuzz ? std::vector<Path>() : session.units->data_sets()) {
    const std::string fault =
        file.string() + " holds several inputs, but libFuzzer runs one a file.";
    if (mode == Mode::kReplay) throw InputError("{} Replay it with dxp-fuzz.", fault);
    if (std::ranges::count(session.dry.seed_inputs, file.string()) == 0)
      Console().warning(fault + " It is not merged.");
  }
  // libFuzzer cuts a longer file short. A mutant may pack far worse than its seed.
  const size_t largest = std::max(session.units->largest_file(), seeds_ ? seeds_->largest() : 0);
  const size_t usual = (2 * largest) + (8 * session.harness.space.size()) + (1 << 14);
  if (session.arguments.Has("max_len") && ParseNumber(flags_["max_len"]) < usual)
    Say("INFO: -max_len={} is raised, since a file that is cut short is no input.",
        flags_["max_len"]);
  flags_["max_len"] = std::to_string(usual);
  flags_["len_control"] = "0";
}

// libFuzzer's own limit is less than a large model needs, and it would blame the first input.
void Handover::LimitMemory() {
  const size_t resident = ResidentMegabytes();
  flags_.try_emplace("rss_limit_mb", std::to_string(2048 + (2 * resident)));
  const size_t limit =
      session_.arguments.Has("rss_limit_mb") ? session_.arguments.options.rss_limit_mb : SIZE_MAX;
  if (resident < 0.9 * limit) return;
  throw InputError(
      "-rss_limit_mb={} leaves no room, since {} MB are in use before the first input.", limit,
      resident);
}

void Handover::OfferSeeds() {
  found_before_ = session_.recorder->mutants().findings();
  const Counters& counters = session_.campaign->counters;
  if (counters.seeds_differing > 0) {
    Say("INFO: the models already differ on {} of {}, which are not searched.",
        Grouped(counters.seeds_differing), Count(counters.seeds, "seed"));
  }
  if (session_.campaign->corpus.seeds().empty()) flags_["runs"] = "0";
  std::vector<RootPtr> roots;
  for (const RootPtr& root : session_.units->roots()) {
    if (roots.size() < kMostSeeds || session_.Find(*root) == nullptr) roots.push_back(root);
  }
  seeds_.emplace().Write(roots, session_.harness.space);
  paths_.resize(std::min<size_t>(paths_.size(), 1));
  // libFuzzer writes to the first folder, and its -fork reads only folders.
  if (!paths_.empty() || session_.arguments.Has("fork")) {
    paths_.push_back(seeds_->units());
  } else {
    flags_.try_emplace("seed_inputs", "@" + seeds_->list().string());
  }
}

std::vector<std::string> Handover::Words() const {
  std::vector<std::string> words(paths_.begin(), paths_.end());
  for (const auto& [name, value] : flags_) words.push_back(fmt::format("-{}={}", name, value));
  return words;
}

int Handover::Finish() {
  if (!session_.recorder) return 0;
  const Options& options = session_.arguments.options;
  if (!options.dry()) session_.recorder->Refresh();
  const Buckets& found = session_.recorder->mutants();
  const size_t fresh = found.findings() - std::min(found_before_, found.findings());
  Say("INFO: {} in {}, {} new in this run; {} listed in {}", Count(found.findings(), "finding"),
      Count(found.size(), "bucket"), Grouped(fresh), Count(found.files(), "file"),
      LogPath(options.artifact_prefix).string());
  std::vector<std::string> tried;
  for (const auto& [name, earned] : session_.campaign->scheduler.Totals()) {
    if (earned.runs > 0) tried.push_back(fmt::format("{} {}", name, Grouped(earned.runs)));
  }
  if (!tried.empty()) Say("INFO: runs by mutator: {}", fmt::join(tried, ", "));
  if (options.print_coverage) PrintCoverage(*session_.campaign);
  for (const std::string& gap : session_.harness.Unchecked()) Say("WARNING: not checked: {}", gap);
  // The campaign judged the seeds without the user's own preprocessing, if there is any.
  const bool seeds_differ =
      session_.recorder->untouched().findings() > 0 ||
      (!session_.has_preprocess && session_.campaign->counters.seeds_differing > 0);
  return found.findings() > 0 || seeds_differ ? options.error_exitcode : 0;
}

}  // namespace dxp::libfuzzer
