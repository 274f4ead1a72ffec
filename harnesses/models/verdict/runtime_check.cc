#include "harnesses/models/verdict/runtime_check.h"

#include <ATen/ATen.h>

#include "corpus/base/error.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/verdict/difference.h"

namespace dxp::verdict {
namespace {

using at::Tensor;

const BoundModel& Bound(const Model& model) { return dynamic_cast<const BoundModel&>(model); }

// Under dxp-libfuzzer, a user's own code may stand before the model.
bool IsBound(const Model& model) { return dynamic_cast<const BoundModel*>(&model) != nullptr; }

// NaNs match each other, and nothing else.
double Distance(const Tensor& a, const Tensor& b) {
  if (a.numel() != b.numel() || !a.isfinite().equal(b.isfinite())) return INFINITY;
  return (a - b).nan_to_num(0, 0, 0).norm().item<double>();
}

double Length(const Tensor& values) { return values.nan_to_num(0, 0, 0).norm().item<double>(); }

Tensor Flat(const Tensor& values) { return values.to(at::kCPU, at::kDouble).flatten(); }

// The outputs that our graph computes, in one row.
template <typename Read>
Tensor Joined(const BoundModel& model, const Read& read) {
  std::vector<Tensor> parts;
  const std::vector<ValueId> outputs = OutputsOf(model);
  // Rounding adds or drops a box of a list, but moves its best score only a little.
  const Positions& positions = model.info().positions();
  if (positions.listed && model.whole_graph().approximate) {
    Returned returned{std::vector<Returned::Output>(outputs.size())};
    for (const size_t i : model.info().box_outputs)
      returned.outputs[i].values = read(i, outputs[i]);
    const Tensor boxes = model.MainOutput(returned, 1).view({-1, kDetectionValues});
    return Flat(boxes.select(1, offsetof(Detection, score) / sizeof(float))
                    .max()
                    .clamp_min(positions.least_score));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != kNoValue) parts.push_back(Flat(read(i, outputs[i])));
  }
  return at::cat(parts);
}

Tensor Joined(const BoundModel& model, const Returned& returned) {
  return Joined(model, [&](size_t i, ValueId) { return returned.outputs.at(i).values; });
}

// One input in the runtime and in our graph.
class Opinions {
 public:
  Opinions(const BoundModel& model, std::span<const float> input) : model_(model), input_(input) {
    const Trace trace = RunFor(model.whole_graph(), Wanted(), model.GraphInput(input), 1);
    graph_ = Joined(model, [&](size_t, ValueId id) { return trace[id].toTensor(); });
    runtime_ = Joined(model, model.runtime().Run(model.RuntimeInput({&input, 1})));
  }

  // What two sound runtimes may differ by, even if the file rounds nothing.
  double Floor() const {
    return (model_.whole_graph().approximate ? 1e-2 : 1e-3) * std::max(Length(graph_), 1.0);
  }

  // A runtime may compute in more bits than the file asks for.
  double GapOf(const Tensor& runtime) {
    const double gap = Distance(runtime, graph_);
    return gap <= Floor() || !model_.whole_graph().approximate
               ? gap
               : std::min(gap, Distance(runtime, Unrounded()));
  }
  double Gap() { return GapOf(runtime_); }

  double Noise(const Model* reference) {
    if (!model_.whole_graph().approximate) return 0;
    double noise = Distance(graph_, Unrounded());
    // A runtime may round the other factor of a product whose weights alone are quantised.
    if (reference != nullptr && reference->info().outputs == model_.info().outputs) {
      const BoundModel& other = Bound(*reference);
      const double apart =
          Distance(graph_, Joined(other, other.runtime().Run(other.RuntimeInput({&input_, 1}))));
      if (std::isfinite(apart) && other.info().hash != model_.info().hash)
        noise = std::max(noise, apart);
    }
    return std::isfinite(noise) ? noise : 0;
  }

 private:
  std::vector<ValueId> Wanted() const {
    std::vector<ValueId> wanted = OutputsOf(model_);
    std::erase(wanted, kNoValue);
    return wanted;
  }

  const Tensor& Unrounded() {
    if (unrounded_.defined()) return unrounded_;
    Graph graph = model_.whole_graph();
    for (Node& node : graph.nodes) {
      if (!node.unrounded) continue;
      node.kernel = [kernel = node.unrounded, grid = node.grid](const Call& call) {
        std::vector<c10::IValue> results = kernel(call);
        if (grid) results[0] = results[0].toTensor().clamp(grid->low, grid->high);
        return results;
      };
    }
    const Trace trace = RunFor(graph, Wanted(), model_.GraphInput(input_), 1);
    return unrounded_ = Joined(model_, [&](size_t, ValueId id) { return trace[id].toTensor(); });
  }

  const BoundModel& model_;
  std::span<const float> input_;
  Tensor graph_;
  Tensor runtime_;
  Tensor unrounded_;
};

// The layer that a node of the file belongs to or follows.
std::string LayerOf(const Graph& graph, const std::string& name) {
  std::string layer = "input";
  for (const size_t index : CanonicalOrder(graph)) {
    const Node& node = graph.nodes[index];
    if (node.role == Role::kConvolution || node.role == Role::kDense || node.role == Role::kPool)
      layer = node.name;
    if (node.file_name() == name) return layer;
  }
  return "";
}

// The values of several inputs as one batch would hold them, or undefined if it cannot.
Tensor AsBatch(const std::vector<Tensor>& alone, const Tensor& together, bool inner = false) {
  if (together.dim() != alone[0].dim() || together.numel() != std::ssize(alone) * alone[0].numel())
    return {};
  int64_t axis = 0;
  while (axis + 1 < together.dim() && together.size(axis) == alone[0].size(axis)) ++axis;
  return at::stack(alone, axis + (inner ? 1 : 0)).reshape(together.sizes());
}

// Gives each text's output the length that it has in a padded batch, and clears the padding there.
void PadAlike(std::vector<Tensor>& alone, Tensor& together) {
  if (together.dim() != alone[0].dim() || together.size(0) != std::ssize(alone)) return;
  std::vector<Tensor> real;
  for (Tensor& one : alone) {
    Shape pads;
    for (int64_t axis = one.dim() - 1; axis > 0; --axis)
      pads.insert(pads.end(), {0, together.size(axis) - one.size(axis)});
    real.push_back(at::constant_pad_nd(at::ones_like(one), pads));
    one = at::constant_pad_nd(one, pads);
  }
  together = at::where(at::cat(real) > 0, together, 0);
}

// Fills `trace`, and returns the first node that fails or gives a value which `is_wrong`, if any.
const Node* RunUntil(const Graph& graph, const Tensor& input, Trace& trace,
                     const std::function<bool(ValueId, const c10::IValue&)>& is_wrong) {
  trace.assign(graph.constants.size(), {});
  trace[graph.input] = input;
  for (const Node& node : graph.nodes) {
    Call call{.device = input.device()};
    for (const ValueId id : node.inputs)
      call.inputs.push_back(id == kNoValue ? c10::IValue()
                                           : graph.constants[id].value_or(trace[id]));
    try {
      const std::vector<c10::IValue> results = RunNode(node, call);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        const ValueId id = node.outputs[i];
        if (id == kNoValue) continue;
        trace[id] = results[i];
        if (is_wrong(id, results[i])) return &node;
      }
    } catch (const Unsupported&) {
      return &node;
    }
  }
  return nullptr;
}

// The first node that takes one range for a whole batch, if all is well once each input has its
// own.
const Node* FindSharedRange(const BoundModel& model, TwinCheck::Inputs seeds) try {
  const Graph& graph = model.graph()->graph();
  const auto node = std::ranges::find(graph.nodes, "DynamicQuantizeLinear", &Node::op);
  if (node == graph.nodes.end()) return nullptr;
  const auto output = [&](TwinCheck::Inputs inputs) {
    const Tensor input = model.graph()->Admit(model.Rows(inputs));
    return RunFor(graph, {graph.output}, input, std::ssize(inputs))[graph.output]
        .toTensor()
        .flatten();
  };
  std::vector<Tensor> alone;
  for (const std::span<const float>& seed : seeds) alone.push_back(output({&seed, 1}));
  return Agree(at::cat(alone), output(seeds), 0.02) ? &*node : nullptr;
} catch (const Unsupported&) {
  return nullptr;
}

// Walks back from the outputs to the node at which the inputs of a batch first mix.
const Node* FindMixing(const BoundModel& model, TwinCheck::Inputs seeds) {
  const Graph& graph = model.whole_graph();
  std::vector<Trace> alone;
  for (const std::span<const float>& seed : seeds)
    alone.push_back(RunAll(graph, model.GraphInput(seed)));
  Trace together;
  const Node* failed = RunUntil(graph, model.graph()->Admit(model.Rows(seeds)), together,
                                [](ValueId, const c10::IValue&) { return false; });
  const auto is_mixed = [&](ValueId id) {
    if (graph.IsConstant(id) || !IsTensor(together[id])) return false;
    const Tensor& values = together[id].toTensor();
    if (!values.is_floating_point() || values.dim() == 0) return false;
    std::vector<Tensor> each;
    each.reserve(alone.size());
    for (const Trace& trace : alone) each.push_back(trace[id].toTensor());
    const auto fits = [&](const Tensor& wanted) {
      return wanted.defined() && Agree(wanted, values, graph.approximate ? 0.1 : 1e-4);
    };
    return !fits(AsBatch(each, values)) && !fits(AsBatch(each, values, true)) &&
           !std::ranges::all_of(each, fits);
  };
  // A node may fail only because an earlier one has lost the batch.
  std::vector<ValueId> suspects = failed != nullptr ? failed->inputs : OutputsOf(model);
  const Node* origin = failed;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const auto mixed = std::ranges::find_first_of(suspects, node.outputs);
    if (mixed == suspects.end() || !is_mixed(*mixed)) continue;
    origin = &node;
    suspects = node.inputs;
  }
  return origin;
}

}  // namespace

RuntimeCheck::RuntimeCheck(const Model& model, const Model* reference, TwinCheck::Inputs seeds)
    : model_(model), reference_(reference) {
  if (!model.info().white_box() || !IsBound(model)) return;
  const IgnoredLeaks ignored;
  const at::NoGradGuard no_gradients;
  // On sound runtimes the gap is about as large as the noise, and on broken ones ten times that.
  constexpr double kMostTimesNoise = 4;
  double gaps = 0;
  double limits = 0;
  size_t count = 0;
  std::pair<double, std::span<const float>> widest;
  std::vector<std::optional<std::array<double, 3>>> measured(seeds.size());
  InParallel(seeds.size(), [&](size_t i) {
    try {
      Opinions opinions(Bound(model), seeds[i]);
      measured[i] = {{opinions.Gap(), opinions.Noise(reference), opinions.Floor()}};
    } catch (const std::exception&) {
      return;  // A runtime that fails is a finding of its own.
    }
  });
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (!measured[i]) continue;
    const auto [gap, noise, floor] = measured[i].value();
    noise_ += noise * noise;
    gaps += gap * gap;
    limits += floor * floor;
    ++count;
    if (gap > widest.first) widest = {gap, seeds[i]};
  }
  if (gaps > std::max(limits, kMostTimesNoise * kMostTimesNoise * noise_))
    on_seeds_ = Narrow(widest.second);
  noise_ = std::sqrt(noise_ / std::max<size_t>(count, 1));
}

std::vector<size_t> RuntimeCheck::FindStrays(TwinCheck::Inputs inputs) const {
  // A search looks for the inputs on which a runtime rounds most unluckily.
  constexpr double kMostTimesNoise = 12;
  std::vector<size_t> rows;
  if (!model_.info().white_box() || on_seeds_) return rows;
  const IgnoredLeaks ignored;
  const at::NoGradGuard no_gradients;
  // The search's own kernels give the scores far faster, and those settle most inputs.
  const Matrix scores =
      model_.Run({.inputs = {inputs.begin(), inputs.end()}, .graph_will_do = true}).scores;
  const auto as_output = [&](std::span<const float> row) {
    const Tensor values = Stack({&row, 1});
    return model_.info().outputs == OutputKind::kProbabilities ? values.softmax(1) : values;
  };
  for (size_t row = 0; row < inputs.size(); ++row) {
    const Confirmation answer = model_.Confirm(inputs[row]);
    const Tensor own = as_output(scores[row]);
    if (answer.outputs.size() == 1 && Distance(own, as_output(answer.scores)) <=
                                          std::max(1e-3 * Length(own), kMostTimesNoise * noise_))
      continue;
    try {
      Opinions opinions(Bound(model_), inputs[row]);
      const double gap = opinions.Gap();
      if (gap > std::max(4 * opinions.Floor(), kMostTimesNoise * noise_) &&
          gap > kMostTimesNoise * opinions.Noise(reference_))
        rows.push_back(row);
    } catch (const std::exception&) {
      continue;  // As on the seeds.
    }
  }
  return rows;
}

RuntimeDoubt RuntimeCheck::Narrow(std::span<const float> input) const try {
  const IgnoredLeaks ignored;
  const at::NoGradGuard no_gradients;
  const BoundModel& model = Bound(model_);
  Opinions opinions(model, input);
  const double gap = std::min(opinions.Gap(), 1e30);
  const std::optional<RuntimeFault> found = model.runtime().Narrow(
      model.RuntimeInput({&input, 1}),
      [&](const Returned& returned) { return opinions.GapOf(Joined(model, returned)) < gap / 3; });
  if (!found) return {};
  return {Fault{LayerOf(model.whole_graph(), found->node), {}, found->node, found->words}};
} catch (const std::exception&) {
  return {};  // The runtime may refuse the file under another setting.
}

std::optional<Fault> RuntimeCheck::CheckBatch(TwinCheck::Inputs seeds) const {
  if (!IsBound(model_)) return std::nullopt;
  const BoundModel& model = Bound(model_);
  const Shape& declared = model.declared_port().shape;
  const bool pads = !model.FitTogether(seeds);
  if (seeds.size() < 2 || declared.size() == 1 || (!declared.empty() && declared[0] > 0) ||
      (pads && !model.takes_texts()))
    return std::nullopt;
  const IgnoredLeaks ignored;
  PrepareThread();
  const at::NoGradGuard no_gradients;
  std::vector<Returned> alone;
  std::string words;
  try {
    for (const std::span<const float>& seed : seeds)
      alone.push_back(model.runtime().Run(model.RuntimeInput({&seed, 1})));
    Returned together = model.runtime().Run(model.RuntimeInput(seeds));
    // Dynamic quantisation takes one range for a whole batch, and a black box may use it.
    const double share = !model.info().white_box()         ? 0.1
                         : model.whole_graph().approximate ? 0.02
                                                           : 1e-3;
    for (size_t i = 0; i < together.outputs.size() && words.empty(); ++i) {
      const OutputInfo& info = model.info().all_outputs[i];
      if (!together.outputs[i].values.defined() || together.outputs[i].labels ||
          info.holds == OutputInfo::Holds::kVarying || info.positions.listed)
        continue;
      std::vector<Tensor> each;
      each.reserve(alone.size());
      for (const Returned& one : alone) each.push_back(one.outputs[i].values);
      if (pads) PadAlike(each, together.outputs[i].values);
      const Tensor wanted = AsBatch(each, together.outputs[i].values);
      if (!wanted.defined()) {
        // An output may be the same for every input, as a detector's anchors are.
        const auto is_same = [&](const Tensor& one) {
          return Agree(one, together.outputs[i].values, 1e-4);
        };
        if (std::ranges::all_of(each, is_same)) continue;
        words =
            fmt::format("For a batch of {} seeds, the output `{}` has the shape {}.", seeds.size(),
                        info.name, Describe(together.outputs[i].values.sizes().vec()));
        continue;
      }
      const double gap = Distance(Flat(wanted), Flat(together.outputs[i].values));
      if (gap <= std::max(share * Length(wanted), 4 * noise_ * std::sqrt(seeds.size())) + 1e-6)
        continue;
      words = fmt::format(
          "In a batch of {} seeds, the output `{}` is {:.0f}% off what each seed gives alone.",
          seeds.size(), info.name, 100 * std::min(gap / Length(wanted), 1e3));
    }
  } catch (const std::exception& error) {
    // A traced file promises no batch size, and a seed that fails alone is a finding of its own.
    if (declared.empty() || alone.size() < seeds.size() || model.KeepsState()) return std::nullopt;
    words = fmt::format("It declares any batch size, but fails on a batch of {}: {}", seeds.size(),
                        FirstLine(error.what()));
  }
  if (words.empty()) return std::nullopt;
  if (pads)
    return Fault{.words = words + " The shorter texts were padded, so check how it uses its mask."};
  if (const Node* node = model.info().white_box() ? FindSharedRange(model, seeds) : nullptr) {
    return Fault{LayerOf(model.whole_graph(), node->file_name()),
                 {},
                 node->file_name(),
                 words +
                     " Dynamic quantisation takes one range for a whole batch, so a large input "
                     "coarsens the others. Run one input at a time, or quantise only the weights."};
  }
  const Node* node = model.info().white_box() ? FindMixing(model, seeds) : nullptr;
  if (node == nullptr) return Fault{.words = words};
  return Fault{LayerOf(model.whole_graph(), node->file_name()),
               {},
               node->file_name(),
               fmt::format("{} Its {} is the first node that does not keep the inputs apart.",
                           words, DescribeNode(*node))};
}

Fault LocateFixedSize(const Model& reference, const Model& twin, std::span<const float> seed,
                      const Model& resized, std::span<const float> other) try {
  if (!reference.info().white_box() || !twin.info().white_box() || !resized.info().white_box())
    return {};
  const at::NoGradGuard no_gradients;
  const Tensor input = Bound(resized).GraphInput(other);
  const auto shape_of = [](const c10::IValue& value) {
    Shape shape = IsTensor(value) && value.toTensor().is_floating_point()
                      ? value.toTensor().sizes().vec()
                      : Shape();
    std::erase(shape, 1);
    return shape;
  };
  // What becomes of each shape in the reference.
  const Graph& theirs = Bound(reference).whole_graph();
  const Trace before = RunAll(theirs, Bound(reference).GraphInput(seed));
  const Trace after = RunAll(theirs, input);
  std::map<Shape, std::set<Shape>> growth;
  for (size_t id = 0; id < before.size(); ++id)
    growth[shape_of(before[id])].insert(shape_of(after[id]));

  const Graph& ours = Bound(twin).whole_graph();
  const Trace usual = RunAll(ours, Bound(twin).GraphInput(seed));
  const auto departs = [&](ValueId id, const c10::IValue& value) {
    const auto known = growth.find(shape_of(usual[id]));
    return known != growth.end() && !known->second.contains(shape_of(value));
  };
  Trace trace;
  const Node* node = RunUntil(ours, input, trace, departs);
  return node == nullptr
             ? Fault()
             : Fault{LayerOf(ours, node->file_name()),
                     {},
                     node->file_name(),
                     fmt::format(" Its {} is the first node that does not follow the size.",
                                 DescribeNode(*node))};
} catch (const std::exception&) {
  return {};  // A traced reference holds its sizes too.
}

}  // namespace dxp::verdict
