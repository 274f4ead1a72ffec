// The one interface through which the fuzzer runs a model. It speaks in the user's units and in
// plain vectors, so nothing above it depends on LibTorch, a file format or a device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "corpus/base/space.h"
#include "harnesses/models/api/matrix.h"
#include "harnesses/models/api/positions.h"
#include "harnesses/models/api/spec.h"

namespace dxp::inline model_api {

// A run of neurons: the units of a dense layer or the channels of a feature map.
struct Layer {
  enum class Kind { kConvolution, kDense, kPool, kSoftmax };

  std::string name;
  Kind kind = Kind::kDense;
  int first = 0;  // The index of its first neuron in the model.
  int size = 0;
  int positions = 1;  // How many values a neuron's mean is taken over.
};

// A neuron's drive is its value plus this share of its value before the activation. It follows
// the neuron while that is active, and still has a gradient while it is dormant.
inline constexpr float kDriveLeak = 0.05F;

// The quantity whose gradient a search wants.
struct Objective {
  enum class Kind {
    kLead,         // Score `index` minus score `rival`; a rival of -1 is the best other class.
    kDrive,        // The drive of neuron `index`.
    kPeak,         // The largest position of neuron `index`, before the activation.
    kWeighted,     // The sum of the first scores, each times its weight.
    kProbability,  // That of class `index`.
    kMean,         // The value of neuron `index`. A dormant one has no gradient.
    kPosition,     // Position `detail` of neuron `index`, before the activation.
    kLargest,      // The sum of the `detail` largest such values in the layer of neuron `index`.
  };

  Kind kind = Kind::kLead;
  int index = 0;
  int rival = -1;
  std::span<const float> weights;

  int detail = 0;
  float weight = 1;
  const Objective* plus = nullptr;  // A further term of the sum.

  bool of_scores() const {
    return kind == Kind::kLead || kind == Kind::kWeighted || kind == Kind::kProbability;
  }
};

inline Objective FirstScore() {
  static constexpr float kOne = 1;
  return {.kind = Objective::Kind::kWeighted, .weights = {&kOne, 1}};
}

enum class Taps {
  kNone,
  kNeurons,   // Fills Response::neurons and Response::scaled.
  kDetailed,  // Also Response::drives and Response::peaks.
};

struct Request {
  std::vector<std::span<const float>> inputs;
  Taps taps = Taps::kNone;
  std::vector<Objective> objectives;  // None, or one for each input.
  bool graph_will_do = false;         // Spares the runtime, where our graph can give the scores.
  // For sets: the features whose slopes are wanted, for each input. None means all.
  std::vector<std::span<const int>> supports;
};

struct Response {
  // Log-probabilities up to a constant, whether the model gives logits or probabilities. Where
  // our graph and the model's runtime can differ, these are the runtime's. A row on which the
  // model fails is NaN. Where rows differ in length, zeros fill the shorter ones.
  Matrix scores;

  Matrix neurons;  // Each neuron's mean over its positions, after the activation.
  Matrix scaled;   // The same, with the layer scaled to 0..1 by its own least and largest value.
  Matrix drives;
  Matrix peaks;

  std::vector<float> objectives;
  Matrix gradients;  // With respect to the input; always finite.
  // In its place for inputs that differ in size, and for sets, at each input's support.
  std::vector<Values> own_gradients;

  Matrix graph_scores;  // Our graph's own scores, if it ran and `scores` are the runtime's.

  Values TakeGradient(size_t row) {
    if (!own_gradients.empty()) return std::move(own_gradients[row]);
    return {gradients[row].begin(), gradients[row].end()};
  }
};

// One output of a model, as its file, its name and its shape describe it.
struct OutputInfo {
  enum class Holds {
    kClasses,  // One score for each class.
    kEither,   // Class scores or quantities; the file does not tell.
    kNumbers,
    kLabels,      // Integers, booleans or strings, which are equal or not.
    kVarying,     // Numbers, whose count depends on the input.
    kUnreadable,  // No tensor.
  };

  std::string name;  // Its index, if it has no name.
  bool named = false;
  Shape shape;  // For one input.
  Holds holds = Holds::kClasses;
  bool probabilities = false;
  bool ranked = false;  // The best few, in order.
  float noise = 0;      // The length of a difference that the model's number format explains.
  Positions positions;

  // Whether it has more than one axis of values, as a mask or scores for each position have.
  bool is_map() const {
    return std::ranges::count_if(shape, [](int64_t size) { return size != 1; }) > 1;
  }
};

// What the untouched model says about one input.
struct Confirmation {
  std::vector<float> scores;
  std::string error;                        // Why the runtime failed, if it did.
  std::vector<std::vector<float>> outputs;  // All of them, as they are; none if it failed.
};

struct ModelInfo {
  std::string name;                            // Short, and unique in a campaign.
  std::string source;                          // As the user typed it.
  uint64_t hash = 0;                           // Of the model's files.
  std::string runtime;                         // Name and version.
  std::map<std::string, std::string> options;  // The runtime's, where not default.
  std::string input;                           // The input and its preprocessing, in words.
  Port port;                                   // With the shape that one input has.
  Preprocessing preprocessing;                 // With the scale and the layout settled.
  int classes = 0;
  OutputKind outputs = OutputKind::kLogits;
  std::vector<Layer> layers;
  int neurons = 0;
  std::string black_box_reason;  // Empty if the model has neurons and gradients.
  bool scored_by_runtime = false;
  bool batches = true;  // False if the graph takes one input at a time.
  bool on_lane_kernels = false;
  bool on_packed_kernels = false;
  double cost = 1;  // Multiply-adds for one input.
  std::vector<OutputInfo> all_outputs;
  size_t main_output = 0;                // The one that scores come from.
  std::vector<size_t> box_outputs;       // For a detector: all that they come from.
  bool scores_vary = false;              // In number. `classes` is then their count on a seed.
  std::vector<std::string> class_names;  // If the file has them.

  const Positions& positions() const { return all_outputs[main_output].positions; }

  bool white_box() const { return black_box_reason.empty(); }
};

class Piecewise;

// All methods may be called from several threads at once.
class Model {
 public:
  virtual ~Model() = default;

  virtual const ModelInfo& info() const = 0;

  // Runs a batch. A black box has no neurons, and takes no objectives.
  virtual Response Run(const Request& request) const = 0;

  // Runs one input, alone, on the untouched model in its own runtime.
  virtual Confirmation Confirm(std::span<const float> input) const = 0;

  // The node in which a NaN or Inf in the output arises, or "" if that cannot be told.
  virtual std::string FirstNonFinite(std::span<const float> input) const = 0;

  // The first failure of our graph, with its node, or "". Inputs on which it fails have no neurons
  // and a gradient of zero.
  virtual std::string GraphFailure() const { return ""; }

  // Has a program's runtime watched for state, with this seed (graph/runtime.h).
  virtual void WatchState(std::span<const float> /*seed*/) {}
  virtual bool KeepsState() const { return false; }

  // Null unless the model is a small chain of linear layers, ReLUs and poolings.
  virtual const Piecewise* piecewise() const { return nullptr; }
};

}  // namespace dxp::inline model_api
