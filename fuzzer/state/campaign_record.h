#pragma once

// What a campaign has done over all its runs. Each process keeps its record beside its log, as
// PREFIX.campaign.json or PREFIX.campaign.SHARD.json. docs/formats.md lists the fields.

#include "fuzzer/state/verdict.h"
#include "fuzzer/state/workdir.h"
#include "harnesses/oracles/noise.h"

namespace dxp::state {

struct CampaignRecord {
  struct LayerCoverage {
    std::string name;
    size_t covered = 0;
    size_t total = 0;
  };
  struct Coverage {
    std::string model;
    std::string criterion;
    size_t covered = 0;
    size_t total = 0;
    std::vector<LayerCoverage> layers;
  };
  struct Point {
    double seconds = 0;
    size_t runs = 0;
    size_t coverage = 0;  // Covered items, summed over models and criteria.
    size_t features = 0;
    size_t findings = 0;
    size_t buckets = 0;
    size_t seeds_split = 0;
  };
  struct Mutator {
    std::string name;
    size_t runs = 0;
    size_t seeds = 0;  // That it was the first to split.
    size_t buckets = 0;
    size_t findings = 0;
    size_t discoveries = 0;  // Inputs with new coverage.
  };

  std::vector<std::string> flags;  // Those that bear on a verdict.
  std::string directory;           // The working folder, to which the flags' paths are relative.
  std::vector<std::string> models;
  std::string models_hash;
  std::vector<std::string> class_names;
  int64_t updated = 0;  // In Unix time.
  size_t runs = 0;      // A process counts its own here and in `mutators`; all else is shared.
  double seconds = 0;   // For which any process has been at work.
  size_t seeds = 0;
  size_t seeds_differing = 0;
  size_t seeds_agreeing = 0;
  size_t seeds_split = 0;
  size_t findings = 0;
  size_t buckets = 0;
  Noise noise;
  std::vector<Coverage> coverage;
  std::vector<Point> history;  // By time; a few hundred points at most.
  std::vector<Mutator> mutators;
  Verdicts verdicts;
  std::string rule_hash;     // Of the settings under which they were reached.
  bool checked_all = false;  // Whether the layer checks have seen every stored input.

  // Appends to the history, and thins that evenly in time when it grows long.
  void Add(const Point& point);
  // Adds to the figures of the mutator of that name.
  void Add(const Mutator& more);

  // The runs that went into searches, and not into judging seeds.
  size_t Tried() const;
};

// The field `models_hash`, from the `hash` and `options` of each model as a log lists them.
std::string HashOfModels(const Json& models);

void WriteCampaignRecord(const Path& file, const CampaignRecord& record);

// Each process's record under a prefix, by its file. A damaged one is left out with a warning; one
// of a later version throws an InputError.
std::map<Path, CampaignRecord> ReadCampaignRecords(const Workdir& workdir,
                                                   const Messages& messages = {});

// The record of all shards together, or nothing if there is none.
std::optional<CampaignRecord> ReadCampaignRecord(const Workdir& workdir,
                                                 const Messages& messages = {});

}  // namespace dxp::state
