// Cuts a graph into stretches that can be compared with another graph's: the input, each layer,
// and each place where branches join. Nodes behind a layer's activation that read nothing else,
// such as a rounding or a clamp, count as part of it.
#pragma once

#include <map>
#include <set>

#include "harnesses/models/engines/bound_model.h"
#include "harnesses/models/graph/graph_engine.h"

namespace dxp::inline compare {

struct Segment {
  enum class Kind { kInput, kWeighted, kPool, kSoftmax, kJoint };

  Kind kind = Kind::kInput;
  std::string name;
  std::string node;  // The first node, as the model's file names it.
  Tap before;        // Before the activation.
  Tap exit;          // The last value in the layer's shape through which all that follows passes.
  std::vector<int64_t> sizes;  // Of that value.
  at::TensorOptions options;
  at::MemoryFormat format = at::MemoryFormat::Contiguous;
  std::vector<size_t> nodes;
  std::vector<size_t> tail;     // The nodes between the activation and the exit.
  std::vector<size_t> sources;  // The segments that it reads.

  int64_t neurons() const { return sizes[exit.channel_axis]; }
  int64_t positions() const { return Volume(sizes) / neurons(); }

  // From the exit's shape to neurons x positions, and back.
  at::Tensor View(const at::Tensor& value) const;
  at::Tensor Unview(const at::Tensor& view, const Shape& shape) const;
};

// Each comes after those that feed it. `trace` holds every value for one input.
std::vector<Segment> FindSegments(const GraphEngine& engine, const Trace& trace);

// One input on its way through a model's graph. Nodes run only when a value is asked for, so
// values can be put in along the way.
class LazyRun {
 public:
  // The shapes of exits for an input of another size than the one that gave the segments.
  using Shapes = std::map<ValueId, Shape>;

  LazyRun(const BoundModel& model, std::span<const float> input, Shapes shapes = {});

  // As neurons x positions.
  at::Tensor Exit(const Segment& segment) { return segment.View(Get(segment.exit.value)); }
  void SetExit(const Segment& segment, const at::Tensor& view);

  // The node will pass its first input on as it is.
  void Bypass(size_t node) { bypassed_.insert(node); }

  at::Tensor Get(ValueId value);
  Values Scores();

 private:
  const GraphEngine& engine_;
  std::vector<std::optional<c10::IValue>> values_;
  Shapes shapes_;
  std::set<size_t> bypassed_;
  at::Device device_ = at::kCPU;
};

}  // namespace dxp::inline compare
