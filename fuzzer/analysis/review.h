// Judges artifacts anew with the models, and finds their causes. The result is plain data, for the
// console, the report and exports to show.
#pragma once

#include <functional>
#include <optional>

#include "fuzzer/config/campaign_config.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/state/findings_log.h"
#include "fuzzer/state/verdict.h"
#include "harnesses/domains/text/edits.h"
#include "harnesses/oracles/noise.h"

namespace dxp::analysis {

// What one model says about one input.
struct Reply {
  int label = kNoLabel;
  std::optional<float> confidence;  // The label's probability, where it is known.
  Values outputs;                   // Only where there are no classes, and no `words`.
  std::string words;                // For boxes, masks, tokens, transcripts and embeddings.
  std::vector<Detection> boxes;     // With corners as shares of the picture's width and height.
  Shape mask_shape;                 // The rows and columns of `mask`, which may be scaled down.
  std::vector<uint8_t> mask;        // Each pixel's class.
};

// One artifact. Its values stay on disk, since there may be many.
struct Case {
  Path file;
  std::string kind;  // As findings.jsonl spells it.
  std::string bucket;
  std::string seed;
  uint64_t seed_hash = 0;
  int seed_label = 0;
  std::optional<int> true_label;
  std::string constraint;
  float margin = 0;                 // Infinite for NaN and errors.
  std::vector<Reply> replies;       // One for each model.
  std::vector<Reply> seed_replies;  // The same for the untouched seed; empty if unknown.
  std::string change;               // From the seed, in words: "brightness +6", "3 pixels".
  std::vector<std::string> cells;   // For tables and sets: each as "name: before → after".
  std::vector<Passage> passages;    // For texts.
  double distance = 0;              // L1, from the seed.
  std::string replay;               // A command line.
  size_t cause = 0;                 // Its place in Review::causes.
};

struct Cause {
  std::string title;                     // "int8.onnx, layer fc1, neuron 46"
  std::vector<std::string> explanation;  // The evidence, and what to do, in sentences.
  std::string model;                     // The one to blame; empty if none is.
  std::string layer;                     // Empty if no layer is.
  std::optional<int> neuron;
  std::string node;                        // Only for a cause of a model's verdict.
  std::vector<std::string> keep_in_float;  // Nodes of the float model, for a quantiser to leave.
  bool within_noise = false;  // Whether the models differ no more than on untouched seeds.
  std::vector<size_t> cases;  // Places in Review::cases, the worst first.
  size_t seeds = 0;
  size_t buckets = 0;
  float margin = 0;           // The largest.
  double distance = 0;        // The median.
  size_t labelled = 0;        // Cases whose seed has a true label.
  std::vector<size_t> wrong;  // For each model: on how many of those it gives another.
};

struct Review {
  std::string artifact_prefix;
  Space space;
  std::vector<std::string> models;
  std::vector<std::string> class_names;  // Empty if the classes have only numbers.
  bool has_classes = true;
  bool has_positions = false;  // Whether replies are in words.
  int classes = 0;             // The number of each model's scores.
  std::string oracle;          // As findings.jsonl spells it.
  state::Verdicts verdicts;    // Empty for one model, or if the campaign recorded none.
  std::string summary;         // One sentence on the findings.
  Noise noise;
  std::vector<Cause> causes;  // The worst first.
  std::vector<Case> cases;    // Only those that are findings now.
  size_t gone = 0;            // Artifacts that are no findings now.

  bool from_logs = false;          // Whether the models were not at hand, so causes are buckets.
  std::vector<std::string> notes;  // What else the reader should know, in sentences.

  // Reads a case's values and its seed's. Throws an InputError.
  std::function<Input(const Case&)> open;
};

struct Artifact {
  Path file;
  std::optional<int> true_label;  // As a log records it.
  std::optional<state::Logged>
      fatal;           // Its log line, if that says that running it ends the process.
  bool named = false;  // Whether the user named the file, so that it is an error if it is bad.
};

struct ReviewRequest {
  std::string artifact_prefix;
  config::HarnessConfig settings;  // For the commands that replay the cases.
  std::vector<Artifact> artifacts;
  std::optional<Noise> noise;  // A campaign's. Without it, the artifacts' seeds are measured.
  state::Verdicts verdicts;    // A campaign's. Without them, the artifacts are assessed.
  config::VerdictConfig limits;
  std::function<std::optional<int>(const Root&)> true_label;  // May be empty.
  bool with_causes = true;
  Messages messages;
};

// The review refers to the harness. Throws an InputError.
Review MakeReview(const Harness& harness, const ReviewRequest& request);

}  // namespace dxp::analysis
