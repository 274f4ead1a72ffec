#include "harnesses/models/verdict/pass.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include "corpus/base/text.h"

namespace dxp::verdict {
namespace {

using at::Tensor;

// A quantiser may round a weight up or down by choice, as AdaRound does. That is twice half a step.
constexpr double kHalfSteps = 2.05;

Tensor AsFloat(const Tensor& values) {
  return at::isReducedFloatingType(values.scalar_type()) ? values.to(at::kFloat) : values;
}

c10::IValue AsFloat(const c10::IValue& value) {
  return IsTensor(value) ? c10::IValue(AsFloat(value.toTensor())) : value;
}

// Whether rounding to this type may have given the values. Quarters up to `exact` were meant so.
bool LooksRounded(const Tensor& values, at::ScalarType type, float exact = INFINITY) {
  return values.to(type).to(at::kFloat).equal(values) &&
         ((4 * values).frac().any().item<bool>() || Largest(values) > exact);
}

// A file may hold weights that were rounded to half precision as float32.
at::ScalarType PrecisionOf(const Graph& graph) {
  if (graph.precision != at::kFloat) return graph.precision;
  constexpr int64_t kEnough = 64;
  for (const Node& node : graph.nodes) {
    if (node.role != Role::kConvolution && node.role != Role::kDense) continue;
    const ValueId id = node.inputs.size() > 1 ? node.inputs[1] : kNoValue;
    if (id == kNoValue || !graph.constants[id] || graph.radii.contains(id)) continue;
    if (!IsTensor(*graph.constants[id])) continue;
    const Tensor& weight = graph.constants[id]->toTensor();
    if (weight.scalar_type() != at::kFloat || weight.numel() < kEnough) continue;
    for (const at::ScalarType type : {at::kBFloat16, at::kHalf}) {
      if (LooksRounded(weight[0], type) && LooksRounded(weight, type)) return type;
    }
  }
  return at::kFloat;
}

Tensor Radius(const Bounded& one) {
  return one.below.is_same(one.above) ? one.below : at::maximum(one.below, one.above);
}

bool IsProduct(const Node& node) {
  return (node.role == Role::kConvolution || node.role == Role::kDense) &&
         node.outputs.size() == 1 && node.inputs.size() >= 2;
}

// Such a node must not be tried on a changed copy of its input, which may be a whole vocabulary.
bool OnlySelects(const Node& node) {
  const std::string stem = Stem(node);
  return node.role == Role::kReshape || stem == "gather" || stem == "embedding" ||
         stem == "slice" || stem == "select";
}

// Without the axes along which a tensor only repeats its values.
Tensor Unexpanded(Tensor values) {
  for (int64_t axis = 0; axis < values.dim(); ++axis) {
    if (values.stride(axis) == 0 && values.size(axis) > 1) values = values.narrow(axis, 0, 1);
  }
  return values;
}

constexpr int kKept = 1 << 30;  // More readers than any value has.

// The operator itself gives the hard bound: |x| * r for the weights, and likewise for x.
Tensor BoundProduct(const std::string& stem, const Kernel& kernel, Call call,
                    const std::vector<Bounded>& inputs) {
  const auto size = [&](size_t i) { return inputs[i].tensor().abs(); };
  const auto radius = [&](size_t i) {
    return inputs[i].exact() ? at::zeros_like(inputs[i].tensor())
                             : Radius(inputs[i]).expand_as(inputs[i].tensor());
  };
  const bool biased = inputs.size() > 2 && IsTensor(inputs[2].value);
  // With one step for all weights of a unit, the product is that step times the sum of the operand.
  if (stem == "matmul" && inputs[0].exact() && inputs[1].tensor().dim() == 2 &&
      radius(1).stride(0) == 0) {
    const Tensor bound = size(0).sum(-1, /*keepdim=*/true) * radius(1)[0];
    return biased ? bound + radius(2) : bound;
  }
  call.inputs[0] = size(0) + radius(0);
  call.inputs[1] = radius(1);
  if (biased) call.inputs[2] = radius(2);
  Tensor bound = kernel(call)[0].toTensor().abs();
  if (inputs[0].exact()) return bound;
  call.inputs[0] = radius(0);
  call.inputs[1] = size(1);
  if (biased) call.inputs[2] = at::zeros_like(inputs[2].tensor());
  return bound + kernel(call)[0].toTensor().abs();
}

// Bounds the results of any other node by moving its inputs to their ends.
class Shaker {
 public:
  Shaker(const Kernel& kernel, const Call& call, const std::vector<Bounded>& inputs,
         std::vector<Bounded>& results)
      : kernel_(kernel), call_(call), inputs_(inputs), results_(results) {}

  // That is exact for a node that rises or falls with each input.
  void MoveEachInput() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].exact()) continue;
      const std::vector<Tensor> down = Changes({{i, -inputs_[i].below}});
      const std::vector<Tensor> up = Changes({{i, inputs_[i].above}});
      for (size_t out = 0; out < results_.size(); ++out) {
        if (!down[out].defined() || !up[out].defined()) continue;
        Bounded& result = results_[out];
        const Tensor below = at::minimum(down[out], up[out]).neg().relu();
        const Tensor above = at::maximum(down[out], up[out]).relu();
        result.above = result.exact() ? above : result.above + above;
        result.below = result.exact() ? below : result.below + below;
      }
    }
  }

  // Where values have saturated, the other model has them all at their far ends at once.
  void MoveAllToFarEnds() {
    std::map<size_t, Tensor> moves;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Bounded& input = inputs_[i];
      if (!input.exact() && !input.above.is_same(input.below)) moves[i] = input.above - input.below;
    }
    if (moves.empty()) return;
    const std::vector<Tensor> changes = Changes(moves);
    for (size_t out = 0; out < results_.size(); ++out) {
      Bounded& result = results_[out];
      if (!changes[out].defined() || result.exact()) continue;
      result.above = result.above + changes[out].relu();
      result.below = result.below + changes[out].neg().relu();
    }
  }

  // In a softmax, a normalisation or a recurrent layer, a common move cancels or piles up. Such a
  // node shows itself when each value moves its own way, and gets twice the widest change nearby.
  void MoveAtRandom(bool known_to_mix) {
    constexpr int kDraws = 3;
    constexpr double kSafety = 2;
    at::Generator generator = at::detail::createCPUGenerator(1);
    std::vector<Tensor> widest(results_.size());
    bool mixes = known_to_mix;
    for (int draw = 0; draw < kDraws; ++draw) {
      std::map<size_t, Tensor> moves;
      for (size_t i = 0; i < inputs_.size(); ++i) {
        const Bounded& input = inputs_[i];
        if (input.exact()) continue;
        const Tensor coins = at::rand(input.tensor().sizes(), generator).to(input.above.device());
        moves[i] = at::where(coins < 0.5, -input.below, input.above);
      }
      const std::vector<Tensor> changes = Changes(moves);
      for (size_t out = 0; out < results_.size(); ++out) {
        const Tensor& change = changes[out];
        const Bounded& result = results_[out];
        if (!change.defined() || result.exact()) continue;
        const Tensor size = change.abs();
        const Tensor most =
            size.dim() == 0 ? size : at::maximum(size.amax(-1, true), 3 * size.mean());
        widest[out] = widest[out].defined() ? at::maximum(widest[out], most) : most;
        if (mixes) continue;
        const Tensor beyond =
            at::maximum(change - (1.01 * result.above), -change - (1.01 * result.below));
        mixes = beyond.gt(1e-6 * result.tensor().to(at::kFloat).abs().nan_to_num(0, 0, 0).max())
                    .any()
                    .item<bool>();
      }
    }
    for (size_t out = 0; mixes && out < results_.size(); ++out) {
      Bounded& result = results_[out];
      if (widest[out].defined())
        result.below = result.above = (kSafety * widest[out]).expand_as(result.below);
    }
  }

 private:
  // Undefined for a result that is no tensor, or whose shape the move changes.
  std::vector<Tensor> Changes(const std::map<size_t, Tensor>& moves) const {
    Call call = call_;
    for (const auto& [i, move] : moves) {
      const Tensor& input = inputs_[i].tensor();
      call.inputs[i] = (input + move).to(input.scalar_type());
    }
    const std::vector<c10::IValue> moved = kernel_(call);
    std::vector<Tensor> changes(results_.size());
    for (size_t out = 0; out < results_.size(); ++out) {
      if (!IsTensor(moved[out]) || moved[out].toTensor().numel() == 0) continue;
      const Tensor before = results_[out].tensor().to(at::kFloat);
      if (moved[out].toTensor().sizes() != before.sizes()) continue;
      changes[out] = (moved[out].toTensor().to(at::kFloat) - before).nan_to_num(0);
    }
    return changes;
  }

  const Kernel& kernel_;
  const Call& call_;
  const std::vector<Bounded>& inputs_;
  std::vector<Bounded>& results_;
};

void Bound(const Node& node, const Kernel& kernel, const Call& call,
           const std::vector<Bounded>& inputs, std::vector<Bounded>& results) {
  const at::NoGradGuard no_gradients;
  const auto is_list = [](const Bounded& one) { return one.value.isTensorList(); };
  if (std::ranges::any_of(inputs, is_list) || std::ranges::any_of(results, is_list)) {
    // A list of tensors has one radius for all its values.
    Tensor widest = at::scalar_tensor(0);
    for (const Bounded& input : inputs) {
      if (!input.exact()) widest = at::maximum(Radius(input).max(), widest);
    }
    for (Bounded& result : results) {
      result.below = result.above =
          IsTensor(result.value) ? widest.expand_as(result.tensor()) : widest;
    }
    return;
  }
  if (IsProduct(node)) {
    results[0].below = results[0].above = BoundProduct(Stem(node), kernel, call, inputs);
    return;
  }
  if (OnlySelects(node) && std::ranges::all_of(inputs | std::views::drop(1), &Bounded::exact)) {
    const auto select = [&](const Tensor& distances) {
      Call of_distances = call;
      of_distances.inputs[0] = distances.expand_as(inputs[0].tensor());
      return kernel(of_distances)[0].toTensor();
    };
    results[0].above = select(inputs[0].above);
    results[0].below =
        inputs[0].below.is_same(inputs[0].above) ? results[0].above : select(inputs[0].below);
    return;
  }
  Shaker shaker(kernel, call, inputs, results);
  shaker.MoveEachInput();
  const bool recurrent = IsRecurrent(node);
  const bool may_mix = recurrent || node.role == Role::kOther || node.role == Role::kSoftmax ||
                       node.role == Role::kNormalization;
  if (may_mix) shaker.MoveAtRandom(recurrent || node.role == Role::kSoftmax);
  if (may_mix || node.role == Role::kArithmetic) shaker.MoveAllToFarEnds();
}

// The other model may clamp here too, as with a ReLU that a quantiser has folded in, or it may not.
void Saturate(const Grid& grid, bool with_bounds, Bounded& result) {
  const Tensor free = result.tensor();
  result.value = free.clamp(grid.low, grid.high);
  if (!with_bounds) return;
  const Tensor cut = (free - result.tensor()).detach();
  result.above = (result.exact() ? cut : cut + result.above).relu();
  result.below = (result.exact() ? -cut : result.below - cut).relu();
}

}  // namespace

std::string Stem(const Node& node) {
  std::string stem = Lower(node.op.substr(node.op.find_last_of(".:") + 1));
  std::erase(stem, '_');
  return stem;
}

Tensor InMemoryOrder(const Tensor& values) {
  return values.dim() == 4 && values.size(1) > 1 && values.stride(1) == 1
             ? values.permute({0, 2, 3, 1})
             : values;
}

bool IsRecurrent(const Node& node) {
  const std::string stem = Stem(node);
  return stem.ends_with("lstm") || stem == "gru" || stem.starts_with("rnn");
}

bool OnlyMovesOrRounds(const Node& node) {
  return node.role == Role::kIdentity || node.role == Role::kReshape ||
         node.op == "DynamicQuantizeLinear";
}

std::vector<ValueId> OutputsOf(const BoundModel& model) {
  const Graph& graph = model.whole_graph();
  if (!graph.nodes.empty() && graph.nodes.back().op == kJoinedOutputs)
    return graph.nodes.back().inputs;
  std::vector<ValueId> outputs(model.info().all_outputs.size(), kNoValue);
  outputs[model.info().main_output] = graph.output;
  return outputs;
}

Subject::Subject(const BoundModel& model, Trace sample)
    : model(model),
      graph(model.whole_graph()),
      outputs(OutputsOf(model)),
      sample_(std::move(sample)),
      precision_(PrecisionOf(graph)),
      makers_(sample_.size(), -1),
      readers_(sample_.size()),
      parameters_(sample_.size()),
      prepared_(sample_.size()),
      constants_(sample_.size()),
      are_halves_(sample_.size()) {
  for (size_t id = 0; id < parameters_.size(); ++id)
    parameters_[id] = graph.constants[id].has_value();
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const bool of_parameters =
        std::ranges::all_of(node.inputs, [&](ValueId id) { return IsParameter(id); });
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == kNoValue) continue;
      makers_[node.outputs[i]] = static_cast<int>(index);
      parameters_[node.outputs[i]] = of_parameters || (i > 0 && node.op == "DynamicQuantizeLinear");
    }
    const std::string stem = Stem(node);
    if (stem == "shape" || stem.ends_with("size")) continue;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) readers_[id].push_back(index);
    }
  }
}

void Subject::Forget() {
  for (ValueId id = 0; id < std::ssize(sample_); ++id) {
    if (!IsParameter(id) && id != graph.input) sample_[id] = OnlyShape(sample_[id]);
  }
}

void Subject::Recall(const std::vector<ValueId>& ids) {
  const Trace trace = RunFor(graph, ids, Sample(graph.input), 1);
  for (const ValueId id : ids) sample_[id] = trace[id];
}

const Node* Subject::MakerOf(ValueId id) const {
  return makers_[id] < 0 ? nullptr : &graph.nodes[makers_[id]];
}

Bounded Subject::Constant(ValueId id, bool with_bounds) const {
  std::call_once(prepared_[id], [&] {
    const at::NoGradGuard no_gradients;
    Bounded& constant = constants_[id] = {AsFloat(*graph.constants[id])};
    if (!IsTensor(constant.value) || constant.tensor().scalar_type() != at::kFloat) return;
    const Tensor& values = constant.tensor();
    if (const auto stored = graph.radii.find(id); stored != graph.radii.end()) {
      constant.below = constant.above =
          (Unexpanded(stored->second).to(values.device()) * kHalfSteps).expand_as(values);
    }
    are_halves_[id] = precision_ != at::kFloat && LooksRounded(values, precision_, /*exact=*/16);
  });
  Bounded constant = constants_[id];
  if (!with_bounds) return {constant.value};
  if (are_halves_[id] == 0) return constant;
  // These bounds are as large as the weights, so they are not kept.
  Tensor radius =
      constant.tensor().abs().mul_(kHalfSteps * (precision_ == at::kHalf ? 0x1p-11 : 0x1p-8));
  // Converters raise what would underflow to the least half.
  if (precision_ == at::kHalf) radius.add_(kHalfSteps * 0x1p-24);
  if (!constant.exact()) radius.add_(constant.above);
  constant.below = constant.above = radius.nan_to_num_(0, 0, 0);
  return constant;
}

std::vector<size_t> Subject::NodesFor(ValueId end,
                                      const std::function<bool(ValueId)>& is_given) const {
  std::set<size_t> nodes;
  for (std::vector<ValueId> open{end}; !open.empty();) {
    const ValueId id = open.back();
    open.pop_back();
    if (id == kNoValue || makers_[id] < 0 || nodes.contains(makers_[id]) || is_given(id)) continue;
    nodes.insert(makers_[id]);
    std::ranges::copy(MakerOf(id)->inputs, std::back_inserter(open));
  }
  return {nodes.begin(), nodes.end()};
}

Tensor Subject::Admit(std::span<const std::span<const float>> inputs) const {
  return model.graph()->Admit(model.Rows(inputs));
}

int64_t Subject::Widen(int64_t rows) const {
  return model.graph()->batching() == Batching::kWidened ? rows : 1;
}

Pass::Pass(const Subject& subject, Arithmetic arithmetic, int64_t rows)
    : subject(subject),
      arithmetic_(arithmetic),
      widen_(subject.Widen(rows)),
      values_(subject.graph.constants.size()) {}

void Pass::FreeAllBut(const std::vector<ValueId>& kept) {
  unread_.assign(values_.size(), 0);
  for (const Node& node : subject.graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++unread_[id];
    }
  }
  for (size_t id = 0; id < values_.size(); ++id) {
    if (values_[id]) unread_[id] = kKept;
  }
  for (const ValueId id : kept) unread_[id] = kKept;
}

void Pass::Free(const std::vector<ValueId>& ids) {
  for (const ValueId id : ids) values_[id].reset();
}

void Pass::Set(ValueId id, Bounded value) {
  if (!unread_.empty()) unread_[id] = kKept;
  device_ = value.tensor().device();
  values_[id] = std::move(value);
}

const Bounded& Pass::Known(ValueId id) {
  const std::optional<c10::IValue>& constant = subject.graph.constants[id];
  if (constant && !values_[id])
    values_[id] = arithmetic_ == Arithmetic::kAsWritten ? Bounded{*constant}
                                                        : subject.Constant(id, with_bounds());
  return values_[id].value();
}

const Bounded& Pass::Get(ValueId id) {
  const Graph& graph = subject.graph;
  const std::vector<size_t> nodes = subject.NodesFor(id, [&](ValueId one) { return Has(one); });
  if (!unread_.empty()) {
    unread_[id] = kKept;
    // A node that runs again has already been counted among the readers.
    for (const size_t index : nodes) {
      for (const ValueId input : graph.nodes[index].inputs) {
        if (input != kNoValue && ran_.contains(index)) unread_[input] = kKept;
      }
      ran_.insert(index);
    }
  }
  for (const size_t index : nodes) {
    const Node& node = graph.nodes[index];
    std::vector<Bounded> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs)
      inputs.push_back(input == kNoValue ? Bounded() : Known(input));
    std::vector<Bounded> results = Apply(node, inputs);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!Has(node.outputs[i])) values_[node.outputs[i]] = std::move(results.at(i));
    }
    for (const ValueId input : node.inputs) {
      if (!unread_.empty() && input != kNoValue && --unread_[input] == 0) values_[input].reset();
    }
  }
  return Known(id);
}

std::vector<Bounded> Pass::Apply(const Node& node, const std::vector<Bounded>& inputs) const {
  Call call{.widen = widen_, .device = device_};
  for (const Bounded& input : inputs) call.inputs.push_back(input.value);
  std::vector<Bounded> results;
  if (arithmetic_ == Arithmetic::kAsWritten) {
    for (c10::IValue& value : RunNode(node, call)) results.push_back({std::move(value)});
    return results;
  }

  const bool halves = node.precision != at::kFloat;
  if (halves && node.role == Role::kIdentity && !node.unrounded &&
      Stem(node).find("quantize") == std::string::npos) {
    results = {inputs[0]};
    results[0].value = inputs[0].tensor().to(at::kFloat);
  } else {
    const Kernel& kernel = node.unrounded ? node.unrounded : node.kernel;
    for (const c10::IValue& value : kernel(call)) results.push_back({AsFloat(value)});
    if (with_bounds() && !std::ranges::all_of(inputs, &Bounded::exact))
      Bound(node, kernel, call, inputs, results);
  }
  if (arithmetic_ == Arithmetic::kLinear || arithmetic_ == Arithmetic::kFree) return results;
  if (arithmetic_ == Arithmetic::kRectified) {
    if (MayRectify(node)) results[0].value = results[0].tensor().clamp_min(node.grid->low);
  } else if (node.grid) {
    Saturate(*node.grid, arithmetic_ == Arithmetic::kBounded, results[0]);
  }
  if (node.precision == at::kHalf && IsTensor(results[0].value)) {
    constexpr float kBeyondHalves = 65520;
    const Tensor values = results[0].tensor();
    if (!(Largest(values) < kBeyondHalves))
      results[0].value =
          at::where(values.abs() < kBeyondHalves, values, values.detach() * INFINITY);
  }
  return results;
}

Trace Pass::trace() const {
  Trace trace;
  for (const std::optional<Bounded>& one : values_)
    trace.push_back(one ? one->value : c10::IValue());
  return trace;
}

Comparison::Comparison(const Bounded& twin, const Bounded& reference, const Tensor& noise)
    : actual(twin.tensor()), expected(reference.tensor()), allowance(noise) {
  if (twin.exact() && reference.exact()) return;
  const Tensor higher = actual > expected;
  if (!twin.exact()) allowance = allowance + at::where(higher, twin.below, twin.above);
  if (!reference.exact())
    allowance = allowance + at::where(higher, reference.above, reference.below);
}

Tensor Comparison::Excess() const {
  Tensor excess = ((actual - expected).abs_() / allowance).detach();
  if (AllFinite(excess)) return excess;
  const Tensor judged = at::where(actual.isfinite(), excess.nan_to_num(0), INFINITY);
  return at::where(expected.isfinite(), judged, 0);
}

}  // namespace dxp::verdict
