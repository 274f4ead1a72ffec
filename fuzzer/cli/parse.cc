#include <map>
#include <string>

#include "corpus/base/text.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/state/replay_command.h"

namespace dxp::inline cli {
namespace {

// libFuzzer's flags that dxp-fuzz has no use for, so that its command lines carry over.

// With the next table and our own flags, these are all of libFuzzer 22's.
constexpr std::string_view kIgnored =
    "close_fd_mask create_missing_dirs cross_over cross_over_uniform_dist data_flow_trace "
    "detect_leaks dict dump_coverage entropic entropic_feature_frequency_threshold "
    "entropic_number_of_rarest_features entropic_scale_per_exec_time focus_function "
    "fork_corpus_groups handle_abrt handle_bus handle_fpe handle_ill handle_int handle_segv "
    "handle_term handle_trap handle_usr1 handle_usr2 handle_winexcept handle_xfsz "
    "ignore_remaining_args keep_seed len_control malloc_limit_mb max_len mutate_depth only_ascii "
    "prefer_small print_corpus_stats print_funcs print_pcs purge_allocator_interval reduce_depth "
    "reduce_inputs report_slow_units shrink shuffle trace_malloc use_clang_coverage use_cmp "
    "use_counters use_memmem use_value_profile";

// Each with the way out.
const std::map<std::string, std::string_view> kRefused = {
    {"analyze_dict", "Its mutators use no dictionary."},
    {"cleanse_crash", "-minimize_crash=1 removes the changes that a finding does not need."},
    {"collect_data_flow", "It follows gradients, and needs no trace."},
    {"exit_on_item", "-max_findings and -stop_file end a run early."},
    {"exit_on_src_pos", "-stop_on_coverage ends a run by its coverage of neurons."},
    {"features_dir", "dxp-libfuzzer takes it."},
    {"merge_inner", "Use -merge=1."},
    {"minimize_crash_internal_step", "Use -minimize_crash=1."},
    {"mutation_graph_file", "dxp-libfuzzer takes it."},
    {"print_full_coverage", "-print_coverage=1 prints the coverage of each layer."},
};

// Whether `name` is one of them. Those that tune a search on bytes or instrumented code are passed
// over. One that asks for a result which we cannot give throws an InputError, unless it is off.
bool PassOverLibFuzzerFlag(const std::string& name, const std::string& value) {
  const auto refused = kRefused.find(name);
  if (refused == kRefused.end()) return std::ranges::count(Split(kIgnored, ' '), name) > 0;
  if (value.empty() || value == "0") return true;
  throw InputError("-{} is a flag of libFuzzer that dxp-fuzz does not have. {}", name,
                   refused->second);
}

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

size_t SeedMemory(const Options& options) {
  constexpr size_t kUsualMegabytes = 1024;
  if (options.max_seed_mb > 0) return options.max_seed_mb << 20;
  const size_t limit = options.rss_limit_mb > 0 ? *options.rss_limit_mb / 8 : kUsualMegabytes;
  return std::min(limit, kUsualMegabytes) << 20;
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
  options.labelled = !options.labels.empty();
  options.seed_memory = SeedMemory(options);
  if (!options.exact_artifact_path.empty()) options.max_findings = 1;
  if (options.strategy == "tensorfuzz" && !options.coverage_given) {
    options.criteria.clear();
    options.ann = true;
  }
  if (options.stop_on_coverage && options.criteria.empty())
    throw InputError("-stop_on_coverage needs a criterion of neurons, such as -coverage=nc.");
  return options;
}

config::RunConfig RunOf(const Options& options) {
  config::RunConfig run{options, options, {options, options, options, options, options}, options};
  config::StoreConfig& store = run.campaign.store;
  if (!options.paths.empty()) store.corpus = options.paths[0];
  store.read_only = options.dry();
  store.always_record = !options.report.empty() || !options.gate.empty();
  store.replay_flags = state::StoredFlags(options);
  return run;
}

}  // namespace dxp::inline cli
