#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/cli/libfuzzer_flags.h"

namespace dxp {
namespace {

// What other tools call our flags.
constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
    {"artifact_prefix", "o out output output_dir out_dir outdir artifacts findings"},
    {"device", "gpu cuda cpu"},
    {"harness", "config preset"},
    {"linf", "eps epsilon"},
    {"max_total_time", "time max_time time_limit duration seconds"},
    {"mean", "normalize normalise"},
    {"min_margin", "margin"},
    {"minimize_crash", "minimize minimise"},
    {"report", "html"},
    {"runs", "iterations iters"},
    {"seed_inputs", "i in input inputs input_dir seeds seed_dir data dataset images"},
    {"threads", "j cores cpus"},
    {"tolerance", "atol rtol tol"},
    {"verbosity", "v verbose quiet"},
};

std::string Suggestion(const std::string& given, const std::vector<std::string>& names) {
  const std::string name = Lower(given);
  for (const auto& [ours, others] : kOtherNames) {
    if (std::ranges::count(Split(others, ' '), name) > 0) return std::string(ours);
  }
  if (std::string nearest = Nearest(name, names); !nearest.empty()) return nearest;
  // One of ours with a word added, as in -batch_size or -num_threads.
  for (const std::string& word : Split(name, '_')) {
    if (std::ranges::count(names, word) > 0) return word;
  }
  return "";
}

const Flag& FindFlag(const std::string& name) {
  std::vector<std::string> names;
  for (const FlagGroup& group : FlagGroups()) {
    for (const Flag& flag : group.flags) {
      if (flag.name == name) return flag;
      names.push_back(flag.name);
    }
  }
  const std::string meant = Suggestion(name, names);
  throw InputError("there is no flag -{}. {}", name,
                   meant.empty() ? "-help lists them." : "Did you mean -" + meant + "?");
}

void ParseFlag(const std::string& argument, Options& options) {
  const size_t start = argument.starts_with("--") ? 2 : 1;
  const size_t equals = argument.find('=');
  const bool bare = equals == std::string::npos;
  std::string name = argument.substr(start, equals - start);
  std::ranges::replace(name, '-', '_');
  const std::string value = bare ? "1" : argument.substr(equals + 1);
  if (PassOverLibFuzzerFlag(name, value)) return;
  // Our merge is a greedy set cover.
  if (name == "set_cover_merge" && value == "0") return;
  if (name == "set_cover_merge") name = "merge";
  const Flag& flag = FindFlag(name == "h" ? "help" : name);
  const bool is_switch = flag.value == "0";
  if (bare && !is_switch) throw InputError("write {} as -{}={}.", argument, name, flag.value);
  try {
    flag.set(value, options);
  } catch (const InputError& error) {
    throw InputError("-{}={} {}", name, value, error.what());
  }
}

}  // namespace

Options ParseArguments(const std::vector<std::string>& arguments) {
  Options options;
  bool flags = true;
  for (const std::string& argument : arguments) {
    if (argument.empty()) throw InputError("an argument is empty.");
    if (flags && argument == "-ignore_remaining_args=1") break;
    if (flags && argument == "--") {
      flags = false;
    } else if (flags && argument.starts_with('-')) {
      ParseFlag(argument, options);
    } else {
      options.paths.emplace_back(argument);
    }
  }
  if (!options.exact_artifact_path.empty()) options.max_findings = 1;
  if (options.strategy == "tensorfuzz" && !options.coverage_given) {
    options.coverage.clear();
    options.ann = true;
  }
  if (options.stop_on_coverage && options.coverage.empty())
    throw InputError("-stop_on_coverage needs a criterion of neurons, such as -coverage=nc.");
  return options;
}

}  // namespace dxp
