// What the user says about a model, on the command line or in a harness file.
#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "corpus/base/space.h"

namespace dxp::inline model_api {

enum class Layout { kAuto, kChannelsFirst, kChannelsLast };

// Pillow's, in the order of its numbers for them.
enum class Filter { kNearest, kLanczos, kBilinear, kBicubic };
inline const std::vector<std::string> kFilterNames = {"nearest", "lanczos", "bilinear", "bicubic"};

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

  // Of the resize, which is else bilinear. If it is named, seeds are scaled with it as they are
  // read.
  std::optional<Filter> filter;
  bool keeps_aspect = false;      // Whether `resize` is a square that gives the shorter side.
  bool crop_rounds_down = false;  // As in Hugging Face's processors.
  std::string file;               // The config that the steps come from, if any.
  bool normalizes = false;        // Whether a sound gets a mean of 0 and a variance of 1.

  // The height and width of an image after the resize.
  Shape Resized(int64_t height, int64_t width) const {
    if (resize.empty()) return {height, width};
    if (!keeps_aspect) return resize;
    const int64_t shorter = std::min(height, width);
    return {resize[0] * height / shorter, resize[0] * width / shorter};
  }

  // Where the crop begins on an axis of this length. torchvision takes a half to the even number.
  int64_t CropStart(size_t axis, int64_t length) const {
    const double margin = (length - crop[axis]) / 2.0;
    return unrounded || crop_rounds_down ? std::floor(margin) : std::nearbyint(margin);
  }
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

// Whether a path names a model that dxp_fuzz.compare holds in its Python process.
inline bool IsInMemory(const std::string& path) { return path.starts_with("python:"); }

// A model's fuzzed input, as its file declares it.
struct Port {
  std::string name;
  std::string type = "float32";  // NumPy's name.
  Shape shape;                   // -1 where not fixed; empty if the file does not say.
  // If the input is quantised, the real value of a whole number q is (q - zero_point) * scale.
  std::optional<double> scale;
  int zero_point = 0;
  bool token_ids = false;  // Whether the graph looks the values up in a table.
  int64_t vocabulary = 0;  // The rows of that table, if they are known.
  // If the model has more inputs than this one, or strings: all that are not fixed.
  std::vector<Field> inputs;

  bool whole() const { return type.find("float") == std::string::npos; }
};

}  // namespace dxp::inline model_api
