#pragma once

// The command line, parsed. The tables in cli/ say what each flag means.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "corpus/base/files.h"
#include "fuzzer/options/campaign.h"
#include "fuzzer/options/gate.h"
#include "fuzzer/options/limits.h"
#include "fuzzer/options/process.h"
#include "fuzzer/options/strategy.h"

namespace dxp {

struct Options : CampaignOptions, GateOptions, LimitOptions, ProcessOptions, StrategyOptions {
  std::vector<Path> paths;  // The arguments that are no flags.

  std::vector<std::string> models;
  std::string harness;
  std::optional<double> scale;
  std::vector<double> mean;
  std::vector<double> std;

  std::vector<std::string> seed_inputs;
  std::string features;
  size_t max_seeds = 0;
  std::vector<double> range;
  std::vector<std::string> constraints;
  std::map<std::string, double> bounds;

  std::string strategy = "auto";
  std::vector<std::string> coverage = {"nc", "kmnc", "snac"};
  double nc_threshold = 0.5;
  int kmnc_k = 100;
  std::vector<std::string> profile;
  size_t max_corpus_mb = 256;

  std::string oracle;
  std::optional<double> tolerance;
  int top_k = 0;
  double min_margin = 0.1;
  size_t max_per_bucket = 20;
  std::optional<size_t> max_artifacts;
  size_t max_findings = 0;
  std::string artifact_prefix;
  std::string exact_artifact_path;
  int error_exitcode = 77;

  uint64_t seed = 0;
  int threads = 0;
  int batch = 0;
  std::string device = "auto";

  int verbosity = 1;
  bool print_final_stats = false;
  bool print_coverage = false;

  bool minimize_crash = false;
  bool explain = false;
  std::string report;

  std::string demo;
  bool inspect = false;
  std::string init_harness;
  bool help = false;
  bool version = false;

  // Whether the seeds are only judged, and nothing is written.
  bool dry() const { return runs == 0; }
};

}  // namespace dxp
