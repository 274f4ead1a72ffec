// Runs any part of a graph, with or without its roundings, and bounds what rounded weights and
// saturation can have done to each value.
#pragma once

#include <mutex>
#include <set>

#include "harnesses/models/engines/bound_model.h"
#include "harnesses/models/graph/reductions.h"
#include "harnesses/models/graph/scores.h"

namespace dxp::verdict {

// A model without rounded weights or saturation gives between `value - below` and `value + above`.
struct Bounded {
  c10::IValue value;
  at::Tensor below;  // Both are undefined if the value is exact.
  at::Tensor above;

  bool exact() const { return !below.defined(); }
  const at::Tensor& tensor() const { return value.toTensor(); }
};

// An operator's name without its domain, case and underscores: "batchnormalization", "relu".
std::string Stem(const Node& node);

bool IsRecurrent(const Node& node);

// Whether a node only moves, casts, quantises or dequantises values.
bool OnlyMovesOrRounds(const Node& node);

// A feature map with its channels last if it is stored so, which spares a copy when it is
// flattened.
at::Tensor InMemoryOrder(const at::Tensor& values);

// A quantiser whose range starts at zero may stand for a ReLU.
inline bool MayRectify(const Node& node) {
  return node.grid && node.grid->Real(node.grid->low) >= 0;
}

// One of the two models under comparison. It may be used from several threads.
class Subject {
 public:
  // `sample` has the whole graph's values for a seed. Of a large twin, their shapes are enough.
  Subject(const BoundModel& model, Trace sample);

  // Keeps only the shapes of the large values that the seed gave, or computes some of them again.
  void Forget();
  void Recall(const std::vector<ValueId>& ids);

  const Node* MakerOf(ValueId id) const;
  const std::vector<size_t>& ReadersOf(ValueId id) const { return readers_[id]; }

  // A constant, or a scale or zero point that is computed at run time.
  bool IsParameter(ValueId id) const { return id == kNoValue || parameters_[id]; }

  // As float32, with the bounds that its number format allows.
  Bounded Constant(ValueId id, bool with_bounds = true) const;

  bool rounds() const { return graph.approximate || precision_ != at::kFloat; }

  // The value for the seed.
  const at::Tensor& Sample(ValueId id) const { return sample_[id].toTensor(); }
  bool IsReal(ValueId id) const { return IsTensor(sample_[id]) && Sample(id).is_floating_point(); }

  // The nodes that compute `end` from values for which `is_given` holds, in running order.
  std::vector<size_t> NodesFor(ValueId end, const std::function<bool(ValueId)>& is_given) const;

  at::Tensor Admit(std::span<const std::span<const float>> inputs) const;
  int64_t Widen(int64_t rows) const;

  const BoundModel& model;
  const Graph& graph;
  const std::vector<ValueId> outputs;  // One for each of the model's, or kNoValue.

 private:
  Trace sample_;
  at::ScalarType precision_;
  std::vector<int> makers_;
  std::vector<std::vector<size_t>> readers_;
  std::vector<bool> parameters_;
  mutable std::vector<std::once_flag> prepared_;
  mutable std::vector<Bounded> constants_;
  mutable std::vector<uint8_t> are_halves_;  // Whether each was rounded to half precision.
};

// The outputs of a model's whole graph, one for each of the model's, or kNoValue.
std::vector<ValueId> OutputsOf(const BoundModel& model);

enum class Arithmetic {
  kAsWritten,
  kUnrounded,  // Computed values are not rounded, but they still saturate and overflow.
  kRectified,  // The same, but they saturate only where that may stand for a ReLU.
  kFree,       // The same, but they never saturate.
  kBounded,    // As kUnrounded, with bounds for the weights and for saturation.
  kLinear,     // With bounds, and without saturation or overflow.
};

// Computes values when they are asked for, from those that it was given. For one thread.
class Pass {
 public:
  Pass(const Subject& subject, Arithmetic arithmetic, int64_t rows = 1);

  // From now on it frees a value once all its readers have run, unless the value was given, was
  // asked for or is among `kept`. One that is asked for later is computed again.
  void FreeAllBut(const std::vector<ValueId>& kept);

  void Free(const std::vector<ValueId>& ids);
  void Set(ValueId id, Bounded value);
  const Bounded& Get(ValueId id);
  at::Tensor Floats(ValueId id) { return Get(id).tensor().to(at::kFloat); }

  // Runs a node on other inputs than its own.
  std::vector<Bounded> Apply(const Node& node, const std::vector<Bounded>& inputs) const;

  // The values that have been computed so far.
  Trace trace() const;

  const Subject& subject;

 private:
  const Bounded& Known(ValueId id);
  bool with_bounds() const {
    return arithmetic_ == Arithmetic::kBounded || arithmetic_ == Arithmetic::kLinear;
  }
  bool Has(ValueId id) const { return subject.graph.IsConstant(id) || values_[id].has_value(); }

  Arithmetic arithmetic_;
  int64_t widen_;
  at::Device device_ = at::kCPU;
  std::vector<std::optional<Bounded>> values_;
  std::vector<int> unread_;  // For each value, the readers to come. Empty if nothing is freed.
  std::set<size_t> ran_;
};

// Two results of one shape, value by value.
struct Comparison {
  // `noise` is what float32 arithmetic may add.
  Comparison(const Bounded& twin, const Bounded& reference, const at::Tensor& noise);

  // The error as a multiple of the allowance. It is infinite where only the twin is not finite, and
  // 0 where the reference is not.
  at::Tensor Excess() const;

  at::Tensor actual;
  at::Tensor expected;
  at::Tensor allowance;
};

}  // namespace dxp::verdict
