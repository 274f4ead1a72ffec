// Every model format lowers to this graph of ATen calls, so that layers, taps and gradients are
// written once.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace dxp::inline graph {

using ValueId = int;
inline constexpr ValueId kNoValue = -1;  // An optional input or output that is left out.

// What a node is to the search for layers (see layers.h).
enum class Role {
  kOther,
  kConvolution,  // Channels on axis 1.
  kDense,        // Units on the last axis. A layer only if all inputs but one are constant.
  kPool,         // Channels on axis 1.
  kSoftmax,
  kNormalization,
  kActivation,
  kArithmetic,  // Element by element: a bias, a scale, or a part of a spelt-out activation.
  kIdentity,    // The same values, at most rounded: dropout, casts, quantise and dequantise.
  kReshape,     // The same values in another shape or order.
};

struct Call {
  std::vector<c10::IValue> inputs;  // None where an optional input is left out.
  // Above 1 when a graph that was exported for one input runs on this many. A kernel that holds
  // a fixed shape should then multiply its batch dimension.
  int64_t widen = 1;
  at::Device device = at::kCPU;
};

// Returns the node's outputs. It never changes its inputs, and runs on several threads at once.
using Kernel = std::function<std::vector<c10::IValue>(const Call&)>;

// A node restated in terms that no longer depend on the model's format, for passes that need to
// know what it computes. Importers fill it in where it is exact, and leave it kUnknown otherwise.
struct Primitive {
  enum class Kind {
    kUnknown,
    kConvolution,  // Inputs: data, weight, bias if any. Two-dimensional, one group, no dilation.
    kDepthwise,    // The same, with a group and one unit for each channel.
    kDense,        // Inputs: data, weight, bias if any.
    kRelu,
    kMaxPool,      // Two-dimensional, no dilation, sizes rounded down.
    kAveragePool,  // Likewise; without a window, over the whole map.
    kRound,        // Clamps to `low` and `high`, then rounds to multiples of `step`.
    kFlatten,      // Keeps the order of values.
  };

  Kind kind = Kind::kUnknown;
  std::vector<int64_t> window;
  std::vector<int64_t> strides;
  std::vector<int64_t> pads;   // Top, left, bottom, right.
  bool weight_by_unit = true;  // Whether a dense weight is units x inputs, not inputs x units.
  float step = 0;
  float low = 0;
  float high = 0;
};

// The values that a quantiser with a fixed range can give.
struct Grid {
  float step = 1;
  float low = 0;
  float high = 0;
  float scale = 1;  // With `zero`, turns them into the model's real units.
  float zero = 0;

  double Real(double value) const { return (value - zero) * scale; }
};

struct Node {
  std::string name;  // Names the layer that the node starts.
  std::string op;
  Role role = Role::kOther;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Kernel kernel;
  Primitive primitive;
  bool random = false;       // Never folded into a constant.
  std::string name_in_file;  // What a quantiser calls it, where that is not `name`.
  std::map<std::string, std::string> attributes;  // As text, to tell a user which one differs.

  // These describe a node that rounds its result.
  Kernel unrounded;  // Neither rounds nor saturates. Empty where `kernel` does that on float32.
  std::optional<Grid> grid;
  at::ScalarType precision = at::kFloat;

  const std::string& file_name() const { return name_in_file.empty() ? name : name_in_file; }
};

struct Graph {
  std::vector<Node> nodes;                            // Each comes after those that feed it.
  std::vector<std::optional<c10::IValue>> constants;  // One for each value; empty if computed.
  // A float32 tensor, whatever type the file declares: integers and halves are carried as floats
  // so that gradients pass.
  ValueId input = kNoValue;
  ValueId output = kNoValue;
  // Whether the model rounds its inner values (int8, fp16), so that its runtime may differ from us.
  bool approximate = false;
  // Whether an input's values choose its path, which the inputs of a batch would have to share.
  bool branches = false;

  // For a constant that was stored in whole numbers: half a step at each of its values.
  std::map<ValueId, at::Tensor> radii;
  // The constants that were computed through a layer with such weights, as DETR's first queries
  // are.
  std::set<ValueId> derived;
  // The half-precision type in which the file stores or computes anything, if there is one.
  at::ScalarType precision = at::kFloat;

  ValueId AddValue(std::optional<c10::IValue> constant = std::nullopt) {
    constants.push_back(std::move(constant));
    return static_cast<ValueId>(constants.size()) - 1;
  }

  bool IsConstant(ValueId id) const { return id == kNoValue || constants[id].has_value(); }
};

// A model that may be valid but that we cannot lower. It joins as a black box.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Records that a constant holds whole numbers which stand for real ones. Other values are ignored.
void MarkQuantized(Graph& graph, ValueId id);

// After a node has been folded into constants, works out their radii from those of its inputs.
void CarryRadii(Graph& graph, const Node& node);

// Makes the graph's output a last node that takes these values, so that they are all computed.
void JoinOutputs(Graph& graph, std::vector<ValueId> outputs);
inline constexpr std::string_view kJoinedOutputs = "outputs";  // That node's operator.

// Drops what the output does not need.
void DropUnused(Graph& graph);

// Does that, and computes once what does not depend on the input.
void Simplify(Graph& graph);

// Moves the weights to a device, in the memory layout that is fastest there.
void MoveWeights(Graph& graph, at::Device device);

}  // namespace dxp::inline graph
