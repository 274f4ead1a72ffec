#include "fuzzer/supervise/guarded_load.h"

#include <fcntl.h>
#include <tbb/info.h>
#include <unistd.h>

#include <fstream>

#include "corpus/base/text.h"
#include "fuzzer/engine/runner.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/print_verdicts.h"
#include "fuzzer/state/crash_log.h"
#include "fuzzer/supervise/heap.h"
#include "fuzzer/supervise/worker.h"

namespace dxp::supervise {
namespace {

constexpr const char* kNoteVariable = "DXP_FUZZ_NOTE";
constexpr size_t kRoomOfHeap = 128;  // In megabytes, for every two threads.

// What the run knows from before its program was started anew.
struct BeforeRestart {
  double seconds = 0;
  bool noise_is_fatal = false;
  bool plain = false;  // Whether this program, in turn, loads the models without noise.
};
BeforeRestart before_restart;

// To replace the program is the one way to be rid of a thread that hangs, and of all its memory.
void StartAnew(const CrashReport& crash) {
  const MemoryFile file;
  if (!file.Write(crash) || fcntl(file.descriptor(), F_SETFD, 0) != 0) return;
  std::ifstream line("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  std::string variable = fmt::format("{}={}", kNoteVariable, file.descriptor());
  std::vector<char*> variables = {variable.data()};
  for (char** old = environ; *old != nullptr; ++old) variables.push_back(*old);
  variables.push_back(nullptr);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::fflush(stdout);
  execve("/proc/self/exe", argv.data(), variables.data());
}

// Generous, since it is there for a model that runs away. It stays below what the machine has, so
// that the kernel does not end the process first.
size_t UsualMemoryLimit(const config::RunConfig& run, const LoadedHarness& loaded) {
  constexpr size_t kSlack = 4096;
  constexpr size_t kBytesOfValue = 64;  // With its gradient, and the copies between operators.
  size_t values = loaded.harness.space.size();
  for (const auto& model : loaded.harness.models) {
    for (const Layer& layer : model->info().layers)
      values += size_t{1} * layer.size * layer.positions;
  }
  const config::SearchConfig& search = run.campaign.search;
  const size_t threads = search.threads > 0 ? search.threads : Cores();
  const size_t batch = engine::BatchSize(loaded.harness, search.batch);
  const size_t wanted =
      kSlack + (2 * PeakMegabytes()) + ((threads * batch * values * kBytesOfValue) >> 20);
  // An even share would stop campaigns that fit, since few workers are at their peak at once.
  const size_t room = MachineMegabytes() * 9 / 10;
  const size_t others = (run.process.processes - 1) * PeakMegabytes();
  return std::min(wanted, std::max(room - std::min(room, others), PeakMegabytes() * 5 / 4));
}

// The runtimes and our graphs each hold the weights, and ours are floats.
size_t MegabytesOfModels(const HarnessSpec& spec) {
  size_t bytes = 0;
  for (const ModelSpec& model : spec.models) {
    std::error_code no_file;
    const uintmax_t size = std::filesystem::file_size(model.path, no_file);
    bytes += no_file ? 0 : 3 * size;
  }
  return bytes >> 20;
}

// A seed on which a runtime reports an error is a finding, and no reason to refuse the model. So
// loading begins again without it, a few times.
LoadedHarness LoadWithSafeSeeds(config::RunConfig& config, const SeedSources& sources,
                                Watchdog& watchdog, bool read_skips) {
  config::SkipList& skips = config.campaign.skips;
  constexpr int kAttempts = 4;
  std::set<uint64_t> failing;
  bool plain = before_restart.noise_is_fatal;
  std::exception_ptr first_error;
  for (int attempt = 1;; ++attempt) {
    std::vector<Input> seeds;
    size_t begun = 0;
    size_t ended = 0;
    const auto choose = [&](const std::vector<Sample>& samples, uint64_t models) {
      if (read_skips) skips = state::ReadSkipList(config, models, output::Console());
      seeds = SpreadSeeds(samples, kProbes, [&](uint64_t seed) {
        return skips.SkipsInput(seed) || failing.contains(seed);
      });
      before_restart.plain = plain || skips.noise;
      return ProbesOf(seeds, before_restart.plain);
    };
    const auto run = [&](const std::function<void()>& call) {
      const engine::ModelCall watched(watchdog, [&] { return seeds; }, /*loading=*/true);
      ++begun;
      call();
      ++ended;
    };
    try {
      const HarnessSpec spec = config::SpecOf(config.harness, output::Console());
      KeepFreedMemory(MegabytesOfModels(spec) + kRoomOfHeap);
      return LoadHarness(spec, sources, {config.harness.device, output::Console(), {choose, run}});
    } catch (const InputError&) {
      if (!first_error) first_error = std::current_exception();
      if (begun == ended && !seeds.empty()) throw;
      if (begun == ended || attempt == kAttempts) std::rethrow_exception(first_error);
      const size_t probe = ended % kProbes;
      plain |= probe >= seeds.size();
      if (probe < seeds.size()) failing.insert(seeds[probe].origin.root->hash);
    }
  }
}

}  // namespace

std::vector<Input> SpreadSeeds(const std::vector<Sample>& samples, size_t most,
                               const std::function<bool(uint64_t)>& skipped) {
  std::vector<Input> seeds;
  const size_t count = std::min(most, samples.size());
  size_t next = 0;
  for (size_t i = 0; i < count; ++i) {
    for (next = std::max(next, i * samples.size() / count); next < samples.size();) {
      const Sample& sample = samples[next++];
      const RootPtr root = sample.origin ? sample.origin->root
                           : sample.root ? sample.root
                                         : MakeRoot(sample.values, sample.name);
      if (skipped(root->hash)) continue;
      seeds.push_back({root->values, {root}});
      break;
    }
  }
  if (seeds.empty()) throw InputError("a model fails on every seed. Check its input and runtime.");
  return seeds;
}

Probes ProbesOf(const std::vector<Input>& seeds, bool plain) {
  Probes probes{.noise = !plain};
  for (size_t i = 0; i < (plain ? kProbes : seeds.size()); ++i)
    probes.seeds.push_back(seeds[i % seeds.size()].values);
  return probes;
}

void CheckRoom(size_t limit) {
  if (limit == 0 || PeakMegabytes() < 0.9 * limit) return;
  throw InputError(
      "the runtimes, models and seeds alone take {} MB, so -rss_limit_mb={} leaves no room. Raise "
      "it.",
      PeakMegabytes(), limit);
}

std::optional<int> ResumeAfterCrash(const config::RunConfig& run) {
  const char* descriptor = std::getenv(kNoteVariable);
  if (descriptor == nullptr) return std::nullopt;
  const MemoryFile file(std::stoi(descriptor));
  unsetenv(kNoteVariable);
  KillPrograms();
  const std::optional<CrashReport> crash = file.Take();
  if (!crash) throw InputError("{} is for dxp-fuzz itself. Unset it.", kNoteVariable);
  const auto start = std::chrono::steady_clock::now();
  const CrashCause cause = FindCrashingInput(run, *crash);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  before_restart = {crash->seconds + taken.count(), cause.blamed == CrashInput::kNoise};
  if (GoesOnAlone(cause, run)) return std::nullopt;
  if (cause.blamed != CrashInput::kNone && !run.campaign.store.read_only)
    output::Say(
        "INFO: the same command goes on without that input. With -fork=1 a run does so by itself.");
  output::PrintFatalVerdicts(config::SpecOf(run.harness).models, cause.bucket.data(),
                             cause.answers.data());
  return ExitCodeOf(cause, run);
}

LoadedHarness LoadGuarded(config::RunConfig& run, const SeedSources& sources, Watchdog& watchdog,
                          bool read_skips) {
  watchdog.Backdate(before_restart.seconds);
  watchdog.OnCrash([](CrashReport crash) {
    crash.plain = before_restart.plain;
    if (!TellSupervisor(crash)) StartAnew(crash);
  });
  LoadedHarness loaded = LoadWithSafeSeeds(run, sources, watchdog, read_skips);
  CheckRoom(run.process.rss_limit_mb.value_or(0));
  const int threads = run.campaign.search.threads > 0 ? run.campaign.search.threads : Cores();
  KeepFreedMemory(MemoryInUse().resident + (kRoomOfHeap * threads / 2));
  if (!run.process.rss_limit_mb) watchdog.LimitMemory(UsualMemoryLimit(run, loaded));
  const config::SkipList& skips = run.campaign.skips;
  if (!read_skips || skips.inputs.empty()) return loaded;
  output::Say("INFO: the run leaves out {} that ended a process{}. To try again, delete {}.",
              Count(skips.inputs.size(), "input"),
              skips.seeds.empty() ? ""
                                  : fmt::format(", and searches {} near them no further",
                                                Count(skips.seeds.size(), "seed")),
              state::Workdir(run.campaign.store.artifact_prefix).CrashLog("*").string());
  return loaded;
}

}  // namespace dxp::supervise
