#include "fuzzer/libfuzzer/launcher.h"

#include <sys/resource.h>

#include <cstdlib>

#include "corpus/base/text.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/status_lines.h"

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

SeedFolder::SeedFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const Path parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = parent / "dxp-libfuzzer-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw InputError("cannot create a folder in {}: {}. Set TMPDIR to another place.",
                     parent.string(), std::generic_category().message(errno));
  }
  top_ = name;
}

SeedFolder::~SeedFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(top_, ignored);
}

void SeedFolder::Write(const std::vector<RootPtr>& roots, const Space& space) {
  CreateFolder(units());
  std::vector<std::string> files;
  for (const RootPtr& root : roots) {
    const std::string bytes = Encode({root->values, {root}}, space);
    files.push_back(units() / std::to_string(files.size()));
    WriteFile(files.back(), bytes, Sync::kNo);
    largest_ = std::max(largest_, bytes.size());
  }
  WriteFile(list(), fmt::to_string(fmt::join(files, ",")), Sync::kNo);
}

Launcher::Launcher(Session& session)
    : session_(session), flags_(session.arguments.flags), paths_(session.dry.seeds.paths) {
  const Mode mode = session.arguments.mode;
  LimitMemory();
  if (mode == Mode::kFuzz) OfferSeeds();
  for (const Path& file : mode == Mode::kFuzz ? std::vector<Path>() : session.units->data_sets()) {
    const std::string fault =
        file.string() + " holds several inputs, but libFuzzer runs one a file.";
    if (mode == Mode::kReplay) throw InputError("{} Replay it with dxp-fuzz.", fault);
    if (std::ranges::count(session.dry.seeds.seed_inputs, file.string()) == 0)
      output::Console().warning(fault + " It is not merged.");
  }
  // libFuzzer cuts a longer file short. A mutant may pack far worse than its seed.
  const size_t largest = std::max(session.units->largest_file(), seeds_ ? seeds_->largest() : 0);
  const size_t usual = (2 * largest) + (8 * session.harness.space.size()) + (1 << 14);
  if (session.arguments.Has("max_len") && ParseNumber(flags_["max_len"]) < usual)
    output::Say("INFO: -max_len={} is raised, since a file that is cut short is no input.",
                flags_["max_len"]);
  flags_["max_len"] = std::to_string(usual);
  flags_["len_control"] = "0";
}

// libFuzzer's own limit is less than a large model needs, and it would blame the first input.
void Launcher::LimitMemory() {
  const size_t resident = ResidentMegabytes();
  flags_.try_emplace("rss_limit_mb", std::to_string(2048 + (2 * resident)));
  const size_t limit = session_.arguments.Has("rss_limit_mb")
                           ? *session_.arguments.run.process.rss_limit_mb
                           : SIZE_MAX;
  if (resident < 0.9 * limit) return;
  throw InputError(
      "-rss_limit_mb={} leaves no room, since {} MB are in use before the first input.", limit,
      resident);
}

void Launcher::OfferSeeds() {
  found_before_ = session_.findings->mutants().findings();
  const engine::Counters& counters = session_.campaign->counters;
  if (counters.seeds_differing > 0) {
    output::Say("INFO: the models already differ on {} of {}, which are not searched.",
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

std::vector<std::string> Launcher::Words() const {
  std::vector<std::string> words(paths_.begin(), paths_.end());
  for (const auto& [name, value] : flags_) words.push_back(fmt::format("-{}={}", name, value));
  return words;
}

int Launcher::Finish() {
  if (!session_.findings) return 0;
  const config::RunConfig& run = session_.arguments.run;
  if (!run.campaign.store.read_only) session_.findings->Refresh();
  const state::Buckets& found = session_.findings->mutants();
  const size_t fresh = found.findings() - std::min(found_before_, found.findings());
  output::Say("INFO: {} in {}, {} new in this run; {} listed in {}",
              Count(found.findings(), "finding"), Count(found.size(), "bucket"), Grouped(fresh),
              Count(found.files(), "file"),
              state::Workdir(run.campaign.store.artifact_prefix).Log().string());
  std::vector<std::string> tried;
  for (const auto& [name, earned] : session_.campaign->scheduler.Totals()) {
    if (earned.runs > 0) tried.push_back(fmt::format("{} {}", name, Grouped(earned.runs)));
  }
  if (!tried.empty()) output::Say("INFO: runs by mutator: {}", fmt::join(tried, ", "));
  if (session_.arguments.print_coverage)
    output::PrintCoverage(session_.campaign->coverage.ByLayer(session_.harness));
  for (const std::string& gap : session_.harness.Unchecked())
    output::Say("WARNING: not checked: {}", gap);
  // The campaign judged the seeds without the user's own preprocessing, if there is any.
  const bool seeds_differ =
      session_.findings->untouched().findings() > 0 ||
      (!session_.has_preprocess && session_.campaign->counters.seeds_differing > 0);
  return found.findings() > 0 || seeds_differ ? run.process.error_exitcode : 0;
}

}  // namespace dxp::libfuzzer
