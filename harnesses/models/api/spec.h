// What the user says about a model, on the command line or in a harness file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "corpus/base/space.h"

namespace dxp::inline model_api {

enum class Layout { kAuto, kChannelsFirst, kChannelsLast };

// The steps from an input in the user's units to the model's input, in the order below.
struct Preprocessing {
  Shape resize;  // Height and width, or empty.
  Shape crop;    // Height and width of the centre, or empty.
  bool bgr = false;
  // The model sees (value * scale - mean) / std. Mean and std hold one number, or one for each
  // channel in the model's order. The scale defaults to 1/255 for images into a float input.
  std::optional<double> scale;
  std::vector<double> mean;
  std::vector<double> std;
  Layout layout = Layout::kAuto;
  // Leaves resized pixels unrounded and rounds the crop's corner down, as for the findings that
  // version 0.2.0 stored. It only serves to tell which of those the rounding ends.
  bool unrounded = false;
};

// The value of an input that is not fuzzed. A single number fills the input's whole shape.
struct FixedInput {
  std::vector<double> values;
  Shape shape;  // Empty: the shape that the model declares.
};

enum class OutputKind {
  kAuto,
  kLogits,
  kProbabilities,
  kRaw,  // No classes: the scores are the outputs as they are.
};

inline const char* Describe(OutputKind kind) {
  if (kind == OutputKind::kRaw) return "output(s)";
  return kind == OutputKind::kProbabilities ? "probabilities" : "logits";
}

struct ModelSpec {
  std::string source;  // As typed: the path with its options.
  std::string name;
  std::string path;
  std::map<std::string, std::string> options;  // For the runtime.
  Preprocessing preprocessing;
  std::string input;   // The name of the fuzzed input; empty: the one that is not fixed.
  std::string output;  // The name or index of the judged output; empty: the class scores.
  OutputKind output_kind = OutputKind::kAuto;
  std::map<std::string, FixedInput> fixed_inputs;
  bool every_position = false;      // Whether each position of a feature map is a neuron.
  std::vector<std::string> layers;  // Glob patterns of the layers that count; empty: all.
};

// A model's fuzzed input, as its file declares it.
struct Port {
  std::string name;
  std::string type = "float32";  // NumPy's name.
  Shape shape;                   // -1 where not fixed; empty if the file does not say.
  // If the input is quantised, the real value of a whole number q is (q - zero_point) * scale.
  std::optional<double> scale;
  int zero_point = 0;
  bool token_ids = false;  // Whether the graph looks the values up in a table.

  bool whole() const { return type.find("float") == std::string::npos; }
};

}  // namespace dxp::inline model_api
