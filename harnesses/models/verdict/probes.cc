#include "harnesses/models/verdict/probes.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <atomic>

#include "corpus/base/random.h"
#include "corpus/base/text.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/verdict/difference.h"

namespace dxp::verdict {
namespace {

using at::Tensor;

double Rms(const Tensor& values) {
  const Tensor finite = AllFinite(values) ? values : values.nan_to_num(0, 0, 0);
  return finite.norm(2, at::kDouble).item<double>() / std::sqrt(values.numel());
}

float LargestFinite(const Tensor& values) {
  const float largest = Largest(values);
  return std::isfinite(largest) ? largest : Largest(values.nan_to_num(0, 0, 0));
}

bool All(const Tensor& flags) { return flags.all().item<bool>(); }

Tensor Random(at::IntArrayRef shape, uint64_t seed, const Tensor& like) {
  return at::rand(shape, at::detail::createCPUGenerator(seed)).to(like.device());
}

// A row of zeros, and rows in which that share of the values is `size` or `-size`.
Tensor Scattered(int64_t rows, int64_t columns, double density, double size) {
  const Tensor probes = at::zeros({rows, columns});
  Rng rng(1);
  // The gaps between values that are drawn one by one follow a geometric distribution.
  const auto gap = [&] {
    return density < 1 ? static_cast<int64_t>(std::log1p(-rng.Uniform()) / std::log1p(-density))
                       : 0;
  };
  for (int64_t place = columns + gap(); place < probes.numel(); place += 1 + gap())
    probes.data_ptr<float>()[place] = static_cast<float>(rng.Chance(0.5F) ? size : -size);
  return probes;
}

// What the reference gives the layer on the seed, in the twin's terms.
Tensor UsualOperand(const Subjects& subjects, const LayerPair& layer) {
  const Tensor values =
      subjects.reference.Sample(layer.start.reference).to(at::kFloat).nan_to_num(0, 0, 0);
  return layer.start.ToTwin(subjects, {values}).tensor();
}

// Both layers' answers to the probes, as probes x rows x channels x positions. The first is zero.
class Probed {
 public:
  Probed(const Subjects& subjects, const LayerPair& layer, bool dense) {
    const Tensor usual = UsualOperand(subjects, layer);
    const Tensor& output = subjects.twin.Sample(layer.end.twin);
    constexpr int64_t kSumsForEachNeuron = 96;
    const int64_t count =
        1 + std::max<int64_t>(1, kSumsForEachNeuron * layer.end.channels / output.numel());
    const double terms =
        static_cast<double>(
            subjects.twin.Sample(WeightsOf(subjects.twin, *layer.in_twin)).numel()) /
        layer.end.channels;
    const double density = dense ? 1 : std::min(1.0, 2 / terms);
    const double rms = Rms(usual);
    const Tensor probes = Scattered(count, usual.numel(), density, rms > 0 ? rms : 1);
    const float largest = LargestFinite(subjects.reference.Sample(layer.end.reference));
    const auto run = [&](const Tensor& operands) {
      const Bounded wanted = layer.RunReference(subjects, operands, Arithmetic::kLinear);
      const Tensor noise = at::scalar_tensor(
          2e-5 * std::max<double>(LargestFinite(wanted.tensor()), largest + 1e-25));
      const Comparison both(layer.RunTwin(subjects, operands, Arithmetic::kLinear), wanted, noise);
      return at::stack({both.actual, both.expected, both.allowance.expand_as(both.actual)})
          .reshape({3, operands.size(0), -1, layer.end.channels, layer.end.positions});
    };
    const auto one_by_one = [&] {
      std::vector<Tensor> each;
      for (const Tensor& probe : probes.split(1)) each.push_back(run(probe));
      return at::cat(each, 1);
    };
    const auto is_plain = [&](const Subject& subject, ValueId start, ValueId end,
                              const Node& node) {
      const auto fixes_shape = [&](size_t i) {
        return subject.graph.nodes[i].role == Role::kReshape;
      };
      return subject.Sample(start).dim() > 1 && WeightsOf(subject, node) == node.inputs[1] &&
             std::ranges::none_of(subject.NodesFor(end, [&](ValueId id) { return id == start; }),
                                  fixes_shape);
    };
    const bool stacks = is_plain(subjects.twin, layer.start.twin, layer.end.twin, *layer.in_twin) &&
                        is_plain(subjects.reference, layer.start.reference, layer.end.reference,
                                 *layer.in_reference);
    const Tensor all = stacks ? run(probes) : one_by_one();
    actual = all[0];
    expected = all[1];
    allowance = all[2];
  }

  LayerError Worst() const {
    Tensor error = (actual - expected).abs_().flatten();
    if (!AllFinite(error))
      error = at::where(expected.flatten().isfinite(), error.nan_to_num(1e30, 1e30), 0);
    const Tensor allowed =
        (AllFinite(allowance) ? allowance : allowance.nan_to_num(1, 1)).flatten();
    const int64_t place = PlaceOfLargest(error / allowed);
    return {error[place].item<float>(), allowed[place].item<float>()};
  }
  bool passes() const { return Worst().excess() <= 1; }

  // The following have a value for each channel.
  static Tensor Mean(const Tensor& values) { return values.mean({0, 2}, true); }
  Tensor Offsets() const { return Mean(actual[0] - expected[0]); }
  Tensor Gains() const {
    const Tensor wanted = expected - expected[0];
    const auto sum = [](const Tensor& values) { return values.sum(0).sum({0, 2}, true); };
    return (sum((actual - actual[0]) * wanted) / sum(wanted.square())).nan_to_num(1, 1, 1);
  }
  Tensor Failing() const { return ((actual - expected).abs() > allowance).any(3).any(1).any(0); }

  // Whether the layers are the same but for the bias, and for these gains.
  bool FitsWith(const Tensor& gains) const {
    const Tensor left = (actual - actual[0]) - (gains * (expected - expected[0]));
    return All(left.abs() <= 2 * (allowance + allowance[0]) * gains.abs().clamp_min(1));
  }
  bool DiffersOnlyInBias() const {
    return All((actual - expected - Offsets()).abs() <= allowance + allowance[0]);
  }

  Tensor actual;
  Tensor expected;
  Tensor allowance;
};

// A quantiser may move each bias against the mean error of its rounded weights. Such a change is no
// larger than that error, and has nothing to do with the bias itself.
bool IsBiasCorrection(const Subjects& subjects, const LayerPair& layer, const Probed& probed) {
  if (!probed.DiffersOnlyInBias()) return false;
  const Tensor offsets = probed.Offsets();
  const Tensor before = Probed::Mean(probed.expected[0]).flatten();
  const Tensor after = Probed::Mean(probed.actual[0]).flatten();
  const Tensor least = Probed::Mean(probed.allowance[0]).flatten();
  const bool moves_most =
      (offsets.flatten().abs() > least).to(at::kFloat).mean().item<double>() > 0.5;
  const bool follows_bias =
      before.numel() > 2
          ? at::cosine_similarity(offsets.flatten(), before, 0).abs().item<double>() > 0.95
          : All(after.abs() <= least);
  const bool shuffles =
      All((std::get<0>(before.sort()) - std::get<0>(after.sort())).abs() <= least.max());
  if (!moves_most || follows_bias || shuffles) return false;
  const Tensor operand = UsualOperand(subjects, layer);
  const Tensor error = layer.RunTwin(subjects, operand, Arithmetic::kLinear).tensor() -
                       layer.RunReference(subjects, operand, Arithmetic::kLinear).tensor();
  return Rms(offsets) <= 3 * Rms(layer.end.ByChannel(error) - offsets);
}

// A normalisation may have silenced a neuron for good. Its weights then get so fine a scale that
// its bias does not fit into 32 bits, but behind a ReLU any negative bias is as good as another.
Tensor OffsetsOfSilentNeurons(const Subjects& subjects, const LayerPair& layer,
                              const Probed& probed) {
  const Subject& reference = subjects.reference;
  const auto rectifies = [&](size_t index) {
    const Node& node = reference.graph.nodes[index];
    const std::string stem = Stem(node);
    return stem == "relu" || ((stem == "clip" || stem == "hardtanh" || stem == "relu6") &&
                              reference.Sample(node.outputs[0]).min().item<float>() == 0);
  };
  if (!std::ranges::all_of(reference.ReadersOf(layer.end.reference), rectifies)) return {};
  const auto most = [](const Tensor& values) { return values.amax(0).amax({0, 2}, true); };
  const Tensor response = most((probed.expected - probed.expected[0]).abs());
  const Tensor silent = (response < 1e-4 * response.max()) & (most(probed.expected) <= 0) &
                        (most(probed.actual) <= 1e-4 * response.max());
  return silent.any().item<bool>() ? probed.Offsets() * silent : Tensor();
}

// Returns whether the layer passes, and keeps the corrections of its bias that are harmless.
bool Try(const Subjects& subjects, ProbedLayer& layer) {
  Probed probed(subjects, layer, /*dense=*/false);
  const auto correct = [&](const Tensor& offsets) {
    layer.correction = layer.correction.defined() ? layer.correction + offsets : offsets;
    probed.expected = probed.expected + offsets;
  };
  layer.error = probed.Worst();
  if (layer.error.excess() <= 1) return true;
  if (const Tensor offsets = OffsetsOfSilentNeurons(subjects, layer, probed); offsets.defined())
    correct(offsets);
  if (!probed.passes() && IsBiasCorrection(subjects, layer, probed)) {
    correct(probed.Offsets());
    probed.allowance = probed.allowance + probed.allowance[0];
  }
  layer.error = probed.Worst();
  return layer.error.excess() <= 1;
}

bool Fails(const ProbedLayer& layer) { return layer.error.excess() > 1; }

WeightChange ChangeOfWeights(const Subjects& subjects, const LayerPair& layer) {
  return CompareWeights(WeightsByNeuron(subjects.reference, *layer.in_reference),
                        WeightsByNeuron(subjects.twin, *layer.in_twin));
}

// Gives each layer the gain with which its operand arrives, and fits one to its neurons. That is
// kept only if later layers undo it.
void AllowForEqualizing(const Subjects& subjects, std::vector<ProbedLayer>& layers) {
  const auto& [reference, twin] = subjects;
  Pass first(reference, Arithmetic::kUnrounded);
  Pass second(twin, Arithmetic::kUnrounded);
  first.Set(reference.graph.input, {reference.Sample(reference.graph.input)});
  second.Set(twin.graph.input, {twin.Sample(twin.graph.input)});
  std::vector<ProbedLayer> fitted = layers;
  const auto give_outputs = [&](const ProbedLayer& layer) {
    const Tensor usual = reference.Sample(layer.end.reference).to(at::kFloat);
    const Tensor values = 0.2 * Rms(usual) * (0.5 + Random(usual.sizes(), 2, usual));
    first.Set(layer.end.reference, {values});
    second.Set(layer.end.twin, layer.end.ToTwin(subjects, {values}));
  };
  for (const ProbedLayer& layer : fitted) give_outputs(layer);
  for (ProbedLayer& layer : fitted) {
    const Tensor ratios = layer.start.ByChannel(second.Floats(layer.start.twin)) /
                          layer.start.ByChannel(first.Floats(layer.start.reference));
    const Tensor gain =
        std::get<0>(ratios.transpose(0, 1).flatten(1).nanmedian(1)).nan_to_num(1, 1, 1);
    if (All(gain > 0) && !All((gain - 1).abs() < 1e-3)) layer.start.gain = gain.view({1, -1, 1});
    layer.correction.reset();
    if (Try(subjects, layer)) continue;
    ProbedLayer scaled = layer;
    scaled.end.gain = Probed(subjects, layer, /*dense=*/true).Gains();
    if (!All(scaled.end.gain > 0) || !Try(subjects, scaled)) continue;
    layer = scaled;
    give_outputs(layer);
  }
  const auto main = [](Pass& pass) {
    return pass.Floats(pass.subject.outputs[pass.subject.model.info().main_output]).flatten();
  };
  const bool undone = !fitted.back().end.gain.defined() || Agree(main(first), main(second), 1e-3);
  if (undone && std::ranges::count_if(fitted, Fails) + 1 < std::ranges::count_if(layers, Fails))
    layers = std::move(fitted);
}

// An optimiser that names folded biases after their input gives two readers of one tensor the same.
std::string DescribeSharedBias(const Subject& twin, const std::vector<ProbedLayer>& layers,
                               const ProbedLayer& layer) {
  const auto bias_of = [&](const Node& node) {
    const bool has_one =
        node.inputs.size() > 2 && node.inputs[2] != kNoValue && twin.IsReal(node.inputs[2]);
    return has_one ? twin.Sample(node.inputs[2]).flatten().slice(0, 0, layer.end.channels)
                   : Tensor();
  };
  const Tensor own = bias_of(*layer.in_twin);
  for (const ProbedLayer& other : layers) {
    const Tensor theirs = bias_of(*other.in_twin);
    if (&other != &layer && own.defined() && theirs.defined() && Largest(own) > 0 &&
        own.equal(theirs))
      return fmt::format(" It has the bias of {}.", other.in_twin->name);
  }
  return "";
}

void Diagnose(const Subjects& subjects, const WeightChange& weights,
              const std::vector<ProbedLayer>& layers, ProbedLayer& layer) {
  const Probed probed(subjects, layer, /*dense=*/false);
  const Tensor failing = probed.Failing().nonzero().flatten();
  const Tensor gains = Probed(subjects, layer, /*dense=*/true).Gains();
  const std::string& last_node = subjects.reference.MakerOf(layer.end.reference)->file_name();
  const std::string neurons = Count(failing.numel(), "neuron");
  const auto of = [](const Tensor& values, int64_t neuron) {
    return values.flatten()[neuron].item<double>();
  };
  Fault& fault =
      layer.fault.emplace(layer.in_twin->name, std::nullopt, layer.in_reference->file_name());
  if (failing.numel() == 1) fault.neuron = failing.item<int>();
  const Tensor failing_gains = gains.flatten().index_select(0, failing);
  const std::string attributes = DescribeAttributes(*layer.in_reference, *layer.in_twin);

  if (probed.DiffersOnlyInBias()) {
    const auto neuron = probed.Offsets().abs().argmax().item<int64_t>();
    const bool dropped = All(probed.actual[0].abs() <= probed.allowance[0]);
    fault.node = last_node;
    fault.words = fmt::format(
        "{}. Neuron {} has {:.4g}, and {:.4g} in the reference.",
        dropped ? "Its bias is missing" : "The bias of " + neurons + " is wrong", neuron,
        of(Probed::Mean(probed.actual[0]), neuron), of(Probed::Mean(probed.expected[0]), neuron));
    const std::string shared = DescribeSharedBias(subjects.twin, layers, layer);
    fault.words += shared;
    layer.constants_differ = !dropped && shared.empty();
  } else if (failing.numel() > 1 && All(failing_gains.abs() < 1e-3)) {
    fault.words = fmt::format("It has no weights left for {}, as after pruning.", neurons);
    fault.deliberate = true;
  } else if (weights.kind != WeightChange::Kind::kNone) {
    fault.words = weights.words;
    fault.deliberate = weights.deliberate();
    layer.constants_differ = true;
    layer.reordered = weights.kind == WeightChange::Kind::kReordered;
  } else if (failing.numel() > 0 && probed.FitsWith(gains)) {
    const auto neuron = failing[(failing_gains - 1).abs().argmax()].item<int64_t>();
    // A normalisation that was folded wrongly touches most neurons, and a quantiser's scale one.
    const bool folded = 2 * failing.numel() > gains.numel() && last_node != fault.node;
    if (folded) fault.node = last_node;
    fault.words = fmt::format(
        "The scale of {} is wrong{}. Neuron {} gives {:.4g} times the reference's values.", neurons,
        folded ? ", so check the variance and epsilon that were folded in" : "", neuron,
        of(gains, neuron));
    layer.constants_differ = true;
  } else {
    fault.words = !attributes.empty() ? attributes
                                      : fmt::format(
                                            "Its weights are the reference's, but it errs by "
                                            "{:.3g} where rounding explains {:.3g}.",
                                            layer.error.error, layer.error.allowance);
    const auto padding = [](const Subject& subject, const Node& node, ValueId start) {
      for (const size_t i :
           subject.NodesFor(node.outputs[0], [&](ValueId id) { return id == start; })) {
        if (Stem(subject.graph.nodes[i]).find("pad") != std::string::npos)
          return DescribeNode(subject.graph.nodes[i]);
      }
      return std::string();
    };
    const std::string ours = padding(subjects.twin, *layer.in_twin, layer.start.twin);
    const std::string theirs =
        padding(subjects.reference, *layer.in_reference, layer.start.reference);
    if (!ours.empty()) fault.words += fmt::format(" Its input is padded by {}.", ours);
    if (!theirs.empty())
      fault.words += fmt::format(" The reference's input is padded by {}.", theirs);
  }
}

}  // namespace

std::vector<ProbedLayer> ProbeLayers(const Subjects& subjects, const Pairing& pairing,
                                     const Messages& messages) {
  std::vector<ProbedLayer> layers(pairing.choices.size());
  std::vector<WeightChange> changes(layers.size());
  std::atomic<size_t> done = 0;
  InParallel(layers.size(), [&](size_t i) {
    messages.progress("Comparing the layers", done++, layers.size());
    const std::vector<LayerPair>& choices = pairing.choices[i];
    layers[i] = {choices[0]};
    changes[i] = ChangeOfWeights(subjects, layers[i]);
    if (Try(subjects, layers[i]) || changes[i].kind != WeightChange::Kind::kNone) return;
    for (const LayerPair& choice : choices | std::views::drop(1)) {
      ProbedLayer other{choice};
      if (!Try(subjects, other)) continue;
      layers[i] = other;
      break;
    }
  });
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!Fails(layers[i]) || changes[i].kind != WeightChange::Kind::kPruned) continue;
    layers[i].fault = {.layer = layers[i].in_twin->name, .deliberate = true};
    return layers;
  }
  if (std::ranges::count_if(layers, Fails) > 1) AllowForEqualizing(subjects, layers);
  InParallel(layers.size(), [&](size_t i) {
    ProbedLayer& layer = layers[i];
    const WeightChange& change = changes[i];
    if (Fails(layer)) {
      Diagnose(subjects, change, layers, layer);
    } else if (!layer.start.gain.defined() && (change.kind == WeightChange::Kind::kFew ||
                                               change.kind == WeightChange::Kind::kPruned)) {
      // Probes touch only some of the weights.
      layer.fault = {layer.in_twin->name, change.neuron, layer.in_reference->file_name(),
                     change.words, change.deliberate()};
      layer.constants_differ = true;
    }
  });
  return layers;
}

}  // namespace dxp::verdict
