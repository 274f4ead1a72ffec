// How one campaign searches, when it stops, and where it keeps what it finds.
#pragma once

#include <optional>
#include <set>

#include "mutators/core/mutator.h"

namespace dxp::config {

// A process's place among those that share a campaign.
struct Shard {
  size_t index = 0;
  size_t count = 1;

  // What its own files have in their names: ".3", or nothing for a process that works alone.
  std::string Suffix() const { return count > 1 ? '.' + std::to_string(index) : ""; }

  // Whether the seed with this hash is its to search.
  bool Holds(uint64_t seed) const { return seed % count == index; }
};

struct StoreConfig {
  Path corpus;  // If it is empty, the corpus stays in memory.
  std::string artifact_prefix;
  std::string exact_artifact_path;
  bool read_only = false;  // Findings are counted, and nothing is written.
  Shard shard;
  size_t max_per_bucket = 20;
  std::optional<size_t> max_artifacts;
  size_t max_findings = 0;
  bool always_record = false;  // Whether the record lies beside the log even with nothing found.
  std::vector<std::string> replay_flags;  // For the record.
};

struct CoverageConfig {
  std::vector<std::string> criteria = {"nc", "kmnc", "snac"};
  double nc_threshold = 0.5;
  int kmnc_k = 100;
  int tknc_k = 3;
  bool ann = false;  // It has no fixed features, and so is not among the criteria.
  double ann_threshold = 1;
  std::vector<std::string> profile;
  bool store_ranges = false;  // Even if the store is read-only, as it is under libFuzzer.
};

struct SearchConfig : Tuning {
  std::string strategy = "auto";
  uint64_t seed = 0;  // For these three, 0 lets the campaign choose.
  int threads = 0;
  int batch = 0;
  size_t max_corpus_mb = 256;
  size_t seed_memory = size_t{1} << 30;  // In bytes. Seeds beyond it wait in a file.
  double reload = 1;
};

// A time of 0 is no limit.
struct Limits {
  int64_t runs = -1;  // With 0, the seeds are judged and there is no search.
  double max_total_time = 0;
  double seconds_spent = 0;  // Of that time, before the campaign began.
  double stop_on_plateau = 0;
  std::optional<double> stop_on_coverage;  // In percent.
  std::string stop_file;
};

struct VerdictConfig {
  double max_changed = 5;           // In percent of the seeds. A twin that changes more is lossy.
  std::string fail_on = "verdict";  // Or "disagreement".
};

// The inputs that ended an earlier process, and are not run again. Each is known by its InputHash.
struct SkipList {
  std::set<uint64_t> inputs;
  std::set<uint64_t> findings;  // Those of `inputs` that a runtime failed on, and not our graph.
  std::set<uint64_t> seeds;     // Seeds whose mutants failed so often that their search has ended.
  bool noise = false;           // Whether the made-up inputs that check a model are skipped too.

  bool SkipsInput(uint64_t input) const { return inputs.contains(input); }
  bool SkipsSeed(uint64_t seed) const { return seeds.contains(seed); }
};

struct CampaignConfig {
  StoreConfig store;
  CoverageConfig coverage;
  SearchConfig search;
  Limits limits;
  VerdictConfig verdict;
  SkipList skips;
};

}  // namespace dxp::config
