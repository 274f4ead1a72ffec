#include "fuzzer/cli/libfuzzer_flags.h"

#include <map>

#include "corpus/base/error.h"
#include "corpus/base/text.h"

namespace dxp {
namespace {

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

}  // namespace

bool PassOverLibFuzzerFlag(const std::string& name, const std::string& value) {
  const auto refused = kRefused.find(name);
  if (refused == kRefused.end()) return std::ranges::count(Split(kIgnored, ' '), name) > 0;
  if (value.empty() || value == "0") return true;
  throw InputError("-{} is a flag of libFuzzer that dxp-fuzz does not have. {}", name,
                   refused->second);
}

}  // namespace dxp
