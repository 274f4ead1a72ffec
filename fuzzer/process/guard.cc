#include "fuzzer/process/guard.h"

#include <fcntl.h>
#include <tbb/info.h>
#include <unistd.h>

#include <fstream>

#include "fuzzer/config/harness_config.h"
#include "fuzzer/process/children.h"
#include "fuzzer/state/crash_log.h"
#include "fuzzer/process/inquest.h"
#include "fuzzer/process/probes.h"
#include "fuzzer/process/worker.h"
#include "fuzzer/report/console.h"
#include "fuzzer/engine/runner.h"

namespace dxp {
namespace {

constexpr const char* kNoteVariable = "DXP_FUZZ_NOTE";

// What the run knows from before its program was started anew.
struct Past {
  double seconds = 0;
  bool noise_is_fatal = false;
  bool plain = false;  // Whether this program, in turn, loads the models without noise.
};
Past past;

// To replace the program is the one way to be rid of a thread that hangs, and of all its memory.
void StartAnew(const Death& death) {
  const Note note;
  if (!note.Write(death) || fcntl(note.descriptor(), F_SETFD, 0) != 0) return;
  std::ifstream line("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  std::string variable = fmt::format("{}={}", kNoteVariable, note.descriptor());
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
size_t UsualMemoryLimit(const Options& options, const LoadedHarness& loaded) {
  constexpr size_t kSlack = 4096;
  constexpr size_t kBytesOfValue = 64;  // With its gradient, and the copies between operators.
  size_t values = loaded.harness.space.size();
  for (const auto& model : loaded.harness.models) {
    for (const Layer& layer : model->info().layers)
      values += size_t{1} * layer.size * layer.positions;
  }
  const size_t threads = options.threads > 0 ? options.threads : tbb::info::default_concurrency();
  const size_t batch =
      options.batch > 0 ? options.batch : UsualBatch(loaded.harness, loaded.device != "cpu");
  const size_t wanted =
      kSlack + (2 * PeakMegabytes()) + ((threads * batch * values * kBytesOfValue) >> 20);
  // An even share would stop campaigns that fit, since few workers are at their peak at once.
  const size_t room = MachineMegabytes() * 9 / 10;
  const size_t others = (options.processes - 1) * PeakMegabytes();
  return std::min(wanted, std::max(room - std::min(room, others), PeakMegabytes() * 5 / 4));
}

// A seed on which a runtime reports an error is a finding, and no reason to refuse the model. So
// loading begins again without it, a few times.
LoadedHarness LoadClearOfHazards(const Options& options, const SeedSources& sources, Watch& watch,
                                 const Hazards* known, Hazards& hazards) {
  constexpr int kAttempts = 4;
  std::set<uint64_t> failing;
  bool plain = past.noise_is_fatal;
  std::exception_ptr first_error;
  for (int attempt = 1;; ++attempt) {
    std::vector<Input> seeds;
    size_t begun = 0;
    size_t ended = 0;
    const auto choose = [&](const std::vector<Sample>& samples, uint64_t models) {
      hazards = known != nullptr ? *known : ReadHazards(options, models);
      seeds = SpreadSeeds(samples, kProbes, [&](uint64_t seed) {
        return hazards.perils.inputs.contains(seed) || failing.contains(seed);
      });
      past.plain = plain || hazards.noise;
      return ProbesOf(seeds, past.plain);
    };
    const auto run = [&](const std::function<void()>& call) {
      const Watch::Call watched(watch, [&] { return seeds; }, /*loading=*/true);
      ++begun;
      call();
      ++ended;
    };
    try {
      return LoadHarness(SpecOf(options), sources, {options.device, Console(), {choose, run}});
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

std::optional<int> ResumeAfterDeath(const Options& options) {
  const char* descriptor = std::getenv(kNoteVariable);
  if (descriptor == nullptr) return std::nullopt;
  const Note note(std::stoi(descriptor));
  unsetenv(kNoteVariable);
  KillPrograms();
  const std::optional<Death> death = note.Take();
  if (!death) throw InputError("{} is for dxp-fuzz itself. Unset it.", kNoteVariable);
  const auto start = std::chrono::steady_clock::now();
  const Ruling ruling = HoldInquest(options, *death);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  past = {death->seconds + taken.count(), ruling.culprit == Culprit::kNoise};
  if (GoesOnAlone(ruling, options)) return std::nullopt;
  if (ruling.culprit != Culprit::kNone && !options.dry())
    Say("INFO: the same command goes on without that input. With -fork=1 a run does so by itself.");
  return ExitCodeOf(ruling, options);
}

LoadedHarness LoadGuarded(const Options& options, const SeedSources& sources, Watch& watch,
                          const Hazards* known) {
  watch.Backdate(past.seconds);
  watch.OnDeath([](Death death) {
    death.plain = past.plain;
    if (!TellSupervisor(death)) StartAnew(death);
  });
  Hazards hazards;
  LoadedHarness loaded = LoadClearOfHazards(options, sources, watch, known, hazards);
  CheckRoom(options.rss_limit_mb);
  if (!options.rss_limit_given) watch.LimitMemory(UsualMemoryLimit(options, loaded));
  if (known == nullptr) PrintHazards(options, hazards);
  watch.Heed(std::move(hazards.perils));
  return loaded;
}

}  // namespace dxp
