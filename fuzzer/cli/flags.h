// The one table of flags, from which both the parser and the help are made.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fuzzer/config/gate_config.h"
#include "fuzzer/config/process_config.h"

namespace dxp::inline cli {

// The command line, parsed. The table in flags.cc says what each field means. The folders below
// this one get only their own parts.
struct Options : config::HarnessConfig,
                 config::SeedConfig,
                 config::StoreConfig,
                 config::CoverageConfig,
                 config::SearchConfig,
                 config::Limits,
                 config::VerdictConfig,
                 config::ProcessConfig,
                 config::GateConfig {
  bool coverage_given = false;
  size_t max_seed_mb = 0;

  int verbosity = 1;
  bool print_final_stats = false;
  bool print_coverage = false;
  bool explain = false;
  bool verdicts_said = false;  // By a search that has just ended.
  std::string report;
  std::string export_path;

  std::string gate_new;
  std::string gate_accept;
  std::string gate_json;
  std::string gate_junit;
  std::string merge_control_file;

  // Each of these chooses a command.
  bool merge = false;
  bool status = false;
  bool minimize_crash = false;
  bool inspect = false;
  std::string mend;
  std::string init_harness;
  std::string demo;
  std::string completion;
  bool man_page = false;
  bool help = false;
  bool version = false;

  // Whether the seeds are only judged, and nothing is written.
  bool dry() const { return runs == 0; }
};

// Hands each part of the options to the folder that it is for.
config::RunConfig RunOf(const Options& options);

struct Flag {
  std::string name;
  std::string value;  // As the help shows it: the default, or a placeholder in capitals.
  std::string help;
  // Throws an InputError whose message continues "-name=value ".
  std::function<void(const std::string&, Options&)> set;
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

const std::vector<FlagGroup>& FlagGroups();

// The arguments after the program's name. Throws an InputError.
Options ParseArguments(const std::vector<std::string>& arguments);

}  // namespace dxp::inline cli
