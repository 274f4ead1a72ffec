// Compares a twin with its reference layer by layer, against what their number formats allow.
// docs/verdict.md describes the method.
#pragma once

#include <memory>
#include <optional>

#include "harnesses/models/api/input_fit.h"
#include "harnesses/models/api/model.h"

namespace dxp::inline model_api {

// A place in a model, and what is wrong there.
struct Fault {
  std::string layer;  // Empty if it is not known.
  std::optional<int> neuron;
  std::string node;   // By its name in the reference, if it has one there.
  std::string words;  // Whole sentences.
  // Whether it looks like pruning or training, so that the models are no twins after all.
  bool deliberate = false;
};

// A value that both graphs hold: the input or the output of a layer with weights, or an output.
struct Checkpoint {
  std::string layer;
  bool weighted = false;  // Whether it is the output of such a layer.
};

// At the value whose error is the largest multiple of its allowance.
struct LayerError {
  float error = 0;
  float allowance = 1;

  float excess() const { return error / allowance; }
};

// What inputs show. The matrices have a row for each input and a column for each checkpoint.
struct Readings {
  std::vector<std::vector<size_t>>
      failed;                      // For each input, the checkpoints with a fault of their own.
  std::vector<LayerError> errors;  // For each checkpoint, over all inputs.

  // These are filled in only for measured inputs. Losses are relative to the reference's values.
  Matrix clipped;
  Matrix lost;     // To rounding and clipping together.
  Matrix highest;  // Of the values that feed the checkpoint.
  Matrix lowest;
  std::vector<Interval> reached;  // What each of the twin's quantisers was given.
  std::vector<float> least;       // The reference's least value at each checkpoint.

  // Adds all but `failed`.
  void Add(const Readings& more);
};

// A way to provoke a fault at a checkpoint.
struct Climb {
  enum class Way { kUp, kDown, kShrink };  // What happens to the values that feed it.

  size_t checkpoint = 0;
  Way way = Way::kUp;
  bool suspect = false;  // Whether made-up values show a fault there, which real ones have not.
};

// All methods may be called from several threads at once.
class TwinCheck {
 public:
  using Inputs = std::span<const std::span<const float>>;

  virtual ~TwinCheck() = default;

  // Why the models cannot be compared layer by layer, as a phrase. Unless it is empty, the other
  // methods must not be called.
  virtual const std::string& obstacle() const = 0;

  // In the order of the twin's graph.
  virtual const std::vector<Checkpoint>& checkpoints() const = 0;

  // Whether either model rounds anything, so that rounding can explain other answers.
  virtual bool rounds() const = 0;

  // Whether the reference's output at this place is among the checkpoints.
  virtual bool Covers(size_t output) const = 0;

  // The checkpoints of the layers that fail their probes. Those are faults whatever the input.
  virtual std::vector<size_t> FailedProbes() const = 0;

  // To `measure` is for untouched seeds. Throws an exception if a graph fails on an input.
  virtual Readings Check(Inputs inputs, bool measure) const = 0;

  // For a checkpoint that fails on this input, or that failed its probes.
  virtual Fault Explain(size_t checkpoint, std::span<const float> input) const = 0;

  // The ranges and layers that lose too much on the seeds. If there are none and `at_any_rate` is
  // set, the layers that lose most.
  virtual std::vector<Fault> FindLosses(const Readings& seeds, bool at_any_rate) const = 0;

  // The first call finds them, and must not run beside Check, whose readings it changes.
  virtual const std::vector<Climb>& climbs() const = 0;

  // The gradient of the checkpoint's error where it has one, and else that of the climb's way. Also
  // returns the error as a multiple of its allowance.
  virtual std::pair<float, Values> Slope(const Climb& climb,
                                         std::span<const float> input) const = 0;
};

}  // namespace dxp::inline model_api
