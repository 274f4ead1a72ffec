// What is under test, as the user named it. An empty field leaves the choice to the harness file,
// or to inference.
#pragma once

#include <map>
#include <optional>

#include "harnesses/seeds/seeds.h"

namespace dxp::config {

// The models, the oracle and the valid changes.
struct HarnessConfig {
  std::vector<std::string> models;
  std::string harness;
  std::string preprocess;
  std::optional<double> scale;
  std::vector<double> mean;
  std::vector<double> std;
  std::string features;
  std::string tokenizer;
  std::string synonyms;
  int sample_rate = 0;
  std::vector<double> range;
  std::vector<std::string> constraints;
  std::map<std::string, double> bounds;
  std::string oracle;
  std::optional<double> tolerance;
  std::optional<double> confidence;
  int top_k = 0;
  double min_margin = 0.1;
  bool labelled = false;  // Whether the seeds have true labels, so that the output holds classes.
  std::string neurons = "channels";
  std::string device = "auto";
};

// Where the seeds and their true labels come from.
struct SeedConfig {
  std::vector<Path> paths;  // The first may be a corpus folder that does not exist yet.
  std::vector<std::string> seed_inputs;
  size_t max_seeds = 0;
  std::vector<std::string> labels;
  std::vector<std::string> label_names;
};

// The harness file or preset, with the other fields laid over it. Throws an InputError.
HarnessSpec SpecOf(const HarnessConfig& config, const Messages& messages = {});

SeedSources SourcesOf(const SeedConfig& config);

}  // namespace dxp::config
