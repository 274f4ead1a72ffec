// Divides a command line between us and libFuzzer.
//
// For -fork, -jobs and -merge, libFuzzer starts this program again through a shell, without quotes
// and with other folders. So the first process hands its command line down in the environment, and
// all of them load the same models and seeds.

#include <set>

#include "fuzzer/cli/flag_values.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/cli/help.h"
#include "fuzzer/cli/main.h"
#include "fuzzer/libfuzzer/entry_points.h"
#include "fuzzer/supervise/child_process.h"

namespace dxp::inline cli {
namespace {

struct CommandLine : libfuzzer::Arguments {
  Options options;
};

using Names = std::set<std::string>;

constexpr const char* kVariable = "DXP_LIBFUZZER_ARGUMENTS";
constexpr char kSeparator = '\x1f';

// Flags that both programs have. Both read the first kind; the second is libFuzzer's alone here.
const Names kShared = {"artifact_prefix",
                       "error_exitcode",
                       "exact_artifact_path",
                       "help",
                       "max_total_time",
                       "print_coverage",
                       "print_final_stats",
                       "rss_limit_mb",
                       "runs",
                       "seed",
                       "stop_file",
                       "timeout",
                       "verbosity"};
const Names kTheirs = {"fork",  "ignore_crashes",     "ignore_ooms", "ignore_timeouts",  "jobs",
                       "merge", "merge_control_file", "reload",      "timeout_exitcode", "workers"};

// Whether one of dxp-fuzz's flags has a meaning under libFuzzer.
bool Applies(const FlagGroup& group, const Flag& flag) {
  const Names groups = {"Models", "Seeds and valid changes", "Search", "Published methods",
                        "Findings"};
  return groups.contains(group.title) || flag.name == "max_findings" || flag.name == "version" ||
         flag.name == "labels" || flag.name == "label_names";
}

enum class Owner { kUs, kBoth, kThem, kOnlyDxpFuzz, kUnknown };

Owner OwnerOf(const std::string& name, const std::string& value) {
  if (kShared.contains(name)) return Owner::kBoth;
  if (kTheirs.contains(name) || (name == "seed_inputs" && value.starts_with('@')))
    return Owner::kThem;
  for (const FlagGroup& group : FlagGroups()) {
    const auto flag = std::ranges::find(group.flags, name, &Flag::name);
    if (flag != group.flags.end()) return Applies(group, *flag) ? Owner::kUs : Owner::kOnlyDxpFuzz;
  }
  return Owner::kUnknown;
}

void Route(const std::string& word, std::vector<std::string>& ours, CommandLine& arguments) {
  const size_t dashes = word.starts_with("--") ? 2 : 1;
  const size_t equals = word.find('=');
  std::string name = word.substr(dashes, equals - dashes);
  std::ranges::replace(name, '-', '_');
  if (name == "h") name = "help";
  const std::string value = equals == std::string::npos ? "1" : word.substr(equals + 1);
  if (name == "keep_going") {
    try {
      arguments.keep_going = ReadSwitch(value);
    } catch (const InputError& error) {
      throw InputError("{} {}", word, error.what());
    }
    return;
  }
  // libFuzzer would shrink the file's bytes, which says nothing about the input.
  const Owner owner = name == "cleanse_crash" ? Owner::kOnlyDxpFuzz : OwnerOf(name, value);
  if (owner == Owner::kOnlyDxpFuzz) {
    if (value == "0") return;
    throw InputError("{} has no meaning under libFuzzer. Use dxp-fuzz on the same files.", word);
  }
  // With two dashes libFuzzer would pass over a mistake, so our parser must know the name.
  if (owner == Owner::kUnknown ? dashes == 2 : owner != Owner::kThem) ours.push_back(word);
  if (owner != Owner::kUs) arguments.flags[name] = value;
}

CommandLine Divide(const std::vector<std::string>& words) {
  CommandLine arguments;
  std::vector<std::string> ours;
  for (const std::string& word : words) {
    if (word == "-ignore_remaining_args=1") break;
    word.starts_with('-') ? Route(word, ours, arguments) : ours.push_back(word);
  }
  const Options& options = arguments.options = ParseArguments(ours);
  arguments.run = RunOf(options);
  arguments.print_coverage = options.print_coverage;
  if (options.ann)
    throw InputError(
        "the criterion ann has no fixed features for libFuzzer. Name others with --coverage.");
  // libFuzzer reads whole seconds, and would take 0.5 for no limit.
  for (const auto& [name, seconds] :
       {std::pair("max_total_time", options.max_total_time), {"timeout", options.timeout}}) {
    if (arguments.Has(name)) arguments.flags[name] = fmt::format("{:.0f}", std::ceil(seconds));
  }
  std::error_code unknown;
  if (arguments.Has("merge") || arguments.Has("set_cover_merge")) {
    arguments.mode = libfuzzer::Mode::kMerge;
  } else if (!options.paths.empty() &&
             std::filesystem::is_regular_file(options.paths[0], unknown)) {
    arguments.mode = libfuzzer::Mode::kReplay;
  }
  return arguments;
}

// `words` follow the program's name.
CommandLine ReadArguments(const std::vector<std::string>& words) {
  const char* inherited = std::getenv(kVariable);
  if (inherited == nullptr) {
    setenv(kVariable, fmt::to_string(fmt::join(words, std::string{kSeparator})).c_str(), 1);
    return Divide(words);
  }
  std::vector<std::string> first(1);
  for (const char letter : std::string_view(inherited)) {
    letter == kSeparator ? first.push_back("") : first.back().push_back(letter);
  }
  CommandLine arguments = Divide(first);
  arguments.inherited = true;
  // -fork merges what its workers find, and would drop a crash there without a word.
  arguments.keep_going |= std::ranges::any_of(
      words, [](const std::string& word) { return word.starts_with("-merge_inner="); });
  return arguments;
}

// What comes before libFuzzer's own help.
std::string LibFuzzerUsage() {
  std::string text =
      "dxp-libfuzzer: dxp-fuzz's harness, mutators and corpus under LLVM's libFuzzer.\n\n"
      "  dxp-libfuzzer CORPUS [SEED_DIR...] --models=a.onnx,b.onnx [--our flags] [-libFuzzer's]\n"
      "  dxp-libfuzzer ARTIFACT...          --models=a.onnx,b.onnx\n\n"
      "A new finding is a crash. With --keep_going=1 it is recorded, and the run goes on.\n"
      "These flags are as `dxp-fuzz -help` describes them:\n";
  constexpr size_t kWidth = 90;
  std::string line = " ";
  for (const FlagGroup& group : FlagGroups()) {
    for (const Flag& flag : group.flags) {
      if (OwnerOf(flag.name, "") != Owner::kUs) continue;
      if (line.size() + flag.name.size() > kWidth) text += std::exchange(line, " ") + '\n';
      line += " --" + flag.name;
    }
  }
  return text + line + "\n\nlibFuzzer's own help follows.\n\n";
}

void Replace(std::vector<std::string> arguments, int& argc, char**& argv) {
  static std::vector<std::string> words = std::move(arguments);
  static std::vector<char*> pointers = {argv[0]};
  for (std::string& word : words) pointers.push_back(word.data());
  argc = std::ssize(pointers);
  pointers.push_back(nullptr);
  argv = pointers.data();
}

void Initialize(int& argc, char**& argv, const Preprocess& preprocess) {
  const CommandLine arguments = ReadArguments({argv + 1, argv + argc});
  if (arguments.options.version) {
    fmt::print("{}\n", Version());
    std::exit(0);
  }
  if (arguments.options.help) {
    std::fputs(LibFuzzerUsage().c_str(), stderr);
    return Replace({"-help=1"}, argc, argv);
  }
  if (arguments.options.models.empty() && arguments.options.harness.empty())
    throw InputError("name the models to compare: --models=a.onnx,b.onnx. -help=1 says more.");
  if (auto words = libfuzzer::Start(arguments, preprocess)) Replace(std::move(*words), argc, argv);
}

}  // namespace

int InitializeLibFuzzer(int* argc, char*** argv, const Preprocess& preprocess) {
  const int code = supervise::ExitCodeFrom([&] {
    Initialize(*argc, *argv, preprocess);
    return 0;
  });
  if (code != 0) std::_Exit(code);
  return 0;
}

}  // namespace dxp::inline cli
