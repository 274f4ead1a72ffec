#include "corpus/error.h"
#include "corpus/text.h"
#include "fuzzer/cli/flags.h"

namespace dxp {
namespace {

// libFuzzer's flags for bytes and for instrumented code, so that its command lines carry over.
constexpr std::string_view kIgnored[] = {"close_fd_mask",
                                         "cross_over",
                                         "cross_over_uniform_dist",
                                         "create_missing_dirs",
                                         "data_flow_trace",
                                         "detect_leaks",
                                         "dict",
                                         "entropic",
                                         "entropic_feature_frequency_threshold",
                                         "entropic_number_of_rarest_features",
                                         "entropic_scale_per_exec_time",
                                         "focus_function",
                                         "keep_seed",
                                         "len_control",
                                         "malloc_limit_mb",
                                         "max_len",
                                         "mutate_depth",
                                         "only_ascii",
                                         "prefer_small",
                                         "print_corpus_stats",
                                         "print_funcs",
                                         "print_pcs",
                                         "purge_allocator_interval",
                                         "reduce_depth",
                                         "reduce_inputs",
                                         "report_slow_units",
                                         "shrink",
                                         "shuffle",
                                         "trace_malloc",
                                         "use_cmp",
                                         "use_counters",
                                         "use_memmem",
                                         "use_value_profile"};

const Flag& FindFlag(const std::string& name) {
  std::vector<std::string> names;
  for (const FlagGroup& group : FlagGroups()) {
    for (const Flag& flag : group.flags) {
      if (flag.name == name) return flag;
      names.push_back(flag.name);
    }
  }
  const std::string nearest = Nearest(name, names);
  throw InputError("there is no flag -{}. {}", name,
                   nearest.empty() ? "-help lists them." : "Did you mean -" + nearest + "?");
}

void ParseFlag(const std::string& argument, Options& options) {
  const size_t start = argument.starts_with("--") ? 2 : 1;
  const size_t equals = argument.find('=');
  const bool bare = equals == std::string::npos;
  std::string name = argument.substr(start, equals - start);
  std::ranges::replace(name, '-', '_');
  const std::string value = bare ? "1" : argument.substr(equals + 1);
  if (std::ranges::count(kIgnored, name) > 0) return;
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
