#include "harnesses/models/verdict/difference.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "corpus/base/text.h"
#include "harnesses/models/verdict/weights.h"

namespace dxp::verdict {
namespace {

using at::Tensor;
using Nodes = std::vector<const Node*>;

bool IsReal(const Bounded& one) {
  return IsTensor(one.value) && one.tensor().is_floating_point() && one.tensor().numel() > 0;
}

bool AreAlike(const Bounded& twin, const Bounded& reference) {
  if (!IsTensor(twin.value) || !IsTensor(reference.value)) return false;
  if (twin.tensor().numel() != reference.tensor().numel()) return false;
  if (twin.tensor().numel() == 0) return true;
  const auto flat = [](const Bounded& one) {
    const auto each = [](const Tensor& values) {
      return values.defined() ? values.flatten().to(at::kFloat) : values;
    };
    return Bounded{each(one.tensor()), each(one.below), each(one.above)};
  };
  const Bounded wanted = flat(reference);
  const Tensor noise = (1e-4 * wanted.tensor().nan_to_num(0, 0, 0).abs().max()) + 1e-30;
  return Comparison(flat(twin), wanted, noise).Excess().max().item<float>() <= 1;
}

// All that a stretch reads or computes from the input.
std::set<ValueId> ValuesOf(const Stretch& stretch) {
  std::set<ValueId> values{stretch.end};
  for (const size_t index : stretch.nodes) {
    for (const ValueId id : stretch.pass.subject.graph.nodes[index].inputs) {
      if (!stretch.pass.subject.IsParameter(id)) values.insert(id);
    }
  }
  return values;
}

// The nodes after the last values that the other graph has too.
Nodes Unmatched(const Stretch& own, const Stretch& other) {
  const Subject& subject = own.pass.subject;
  const std::set<ValueId> theirs = ValuesOf(other);
  const auto is_shared = [&](ValueId id) {
    if (!std::ranges::binary_search(own.nodes, subject.MakerOf(id) - subject.graph.nodes.data()))
      return true;
    const Bounded& value = own.pass.Get(id);
    // Sizes, and the zeros that a recurrent layer starts from, are not what goes wrong.
    if (subject.MakerOf(id)->op == "ConstantOfShape") return true;
    if (!IsTensor(value.value) ||
        (value.tensor().scalar_type() == at::kLong && value.tensor().dim() < 2))
      return true;
    return std::ranges::any_of(theirs,
                               [&](ValueId one) { return AreAlike(value, other.pass.Get(one)); });
  };
  Nodes nodes;
  for (const size_t index : subject.NodesFor(own.end, is_shared))
    nodes.push_back(&subject.graph.nodes[index]);
  return nodes;
}

// The same for one operator in every format.
std::string KindOf(const Node& node) {
  const std::string stem = Stem(node);
  if (stem.find("batchnorm") != std::string::npos) return "batchnorm";
  if (stem.find("layernorm") != std::string::npos) return "layernorm";
  if (stem.ends_with("lstm")) return "lstm";
  if (stem == "gru" || stem.starts_with("rnn")) return stem.substr(0, 3);
  if (node.role == Role::kConvolution) return "conv";
  if (node.role == Role::kDense) return "dense";
  if (stem.starts_with("maxpool")) return "maxpool";
  if (stem.starts_with("avgpool")) return "averagepool";
  return stem.starts_with("upsample") ? "resize" : stem;
}

std::string NameOfInput(const Node& node, size_t input) {
  static const std::map<std::string, std::vector<const char*>> kNames = {
      {"batchnorm", {"scale", "bias", "mean", "variance"}},
      {"layernorm", {"scale", "bias"}},
      {"clip", {"minimum", "maximum"}},
      {"pad", {"padding", "fill value"}},
      {"resize", {"region", "scales", "sizes"}},
      {"conv", {"weight", "bias"}},
      {"dense", {"weight", "bias"}},
      {"lstm", {"weight", "recurrent weight", "bias"}},
      {"gru", {"weight", "recurrent weight", "bias"}}};
  const auto names = kNames.find(KindOf(node));
  const bool known = names != kNames.end() && input > 0 && input <= names->second.size();
  return known ? names->second[input - 1] : "constant";
}

// The constants of two nodes of one operator.
void CompareConstants(const Subject& reference, const Subject& twin, Difference& found) {
  const Node& theirs = *found.in_reference;
  const Node& ours = *found.in_twin;
  for (size_t i = 0; i < std::min(ours.inputs.size(), theirs.inputs.size()); ++i) {
    if (ours.inputs[i] == kNoValue || theirs.inputs[i] == kNoValue) continue;
    if (!twin.graph.IsConstant(ours.inputs[i]) || !reference.graph.IsConstant(theirs.inputs[i]))
      continue;
    Bounded actual = twin.Constant(ours.inputs[i]);
    Bounded expected = reference.Constant(theirs.inputs[i]);
    if (!IsTensor(actual.value) || !IsTensor(expected.value)) continue;
    const bool are_weights = IsReal(actual) && actual.tensor().squeeze().dim() > 1;
    actual.value = actual.tensor().to(at::kFloat);
    expected.value = expected.tensor().to(at::kFloat);
    if (actual.tensor().sizes() != expected.tensor().sizes() || actual.tensor().numel() == 0)
      continue;
    const Tensor excess =
        Comparison(actual, expected, (1e-5 * expected.tensor().abs()) + 1e-30).Excess().flatten();
    const auto place = excess.argmax().item<int64_t>();
    if (excess[place].item<double>() <= 1) continue;
    constexpr int64_t kFewestWeights = 64;
    if (are_weights && actual.tensor().numel() >= kFewestWeights) {
      const auto rows = [](const Bounded& one) {
        const Tensor radius = one.exact() ? Tensor() : one.above.flatten(0, -2);
        return Bounded{one.tensor().flatten(0, -2), radius, radius};
      };
      found.deliberate |= CompareWeights(rows(expected), rows(actual)).deliberate();
    }
    found.words += fmt::format("{}Its {} is {:.6g}{}, and {:.6g} in the reference.",
                               found.words.empty() ? "" : " ", NameOfInput(theirs, i),
                               actual.tensor().flatten()[place].item<double>(),
                               excess.numel() > 1 ? fmt::format(" at index {}", place) : "",
                               expected.tensor().flatten()[place].item<double>());
  }
}

// Whether the twin's node gives what the reference's does, from the reference's values.
bool DoesTheSame(const Stretch& reference, const Stretch& twin, const Node& theirs,
                 const Node& ours) try {
  std::vector<Bounded> data;
  for (const ValueId id : theirs.inputs) {
    if (!reference.pass.subject.IsParameter(id) && IsReal(reference.pass.Get(id)))
      data.push_back(reference.pass.Get(id));
  }
  std::vector<Bounded> inputs;
  size_t next = 0;
  for (const ValueId id : ours.inputs) {
    const Bounded own = id == kNoValue ? Bounded() : twin.pass.Get(id);
    inputs.push_back(!twin.pass.subject.IsParameter(id) && IsReal(own) ? data.at(next++) : own);
  }
  return AreAlike(twin.pass.Apply(ours, inputs).at(0), reference.pass.Get(theirs.outputs[0]));
} catch (const std::exception&) {
  return false;
}

// Each dequantisation should have the scale and the zero point of the quantisation before it.
Difference FindMismatchedScaling(const Subject& twin, const Nodes& nodes) {
  for (const Node* node : nodes) {
    const Node* quantizer =
        Stem(*node) == "dequantizelinear" ? twin.MakerOf(node->inputs[0]) : nullptr;
    while (quantizer != nullptr && !quantizer->grid &&
           (quantizer->role == Role::kReshape || quantizer->role == Role::kPool))
      quantizer = twin.MakerOf(quantizer->inputs[0]);
    if (quantizer == nullptr || !quantizer->grid) continue;
    const auto number = [&](size_t i) {
      return i < node->inputs.size() && node->inputs[i] != kNoValue
                 ? twin.Sample(node->inputs[i]).flatten()[0].item<float>()
                 : 0;
    };
    const Grid& grid = *quantizer->grid;
    const bool shifted = number(2) != grid.zero;
    if (!shifted && number(1) == grid.scale) continue;
    return {
        nullptr, node,
        fmt::format("{} quantises with the {} {:.6g}, but {} dequantises with {:.6g}.",
                    quantizer->file_name(), shifted ? "zero point" : "scale",
                    shifted ? grid.zero : grid.scale, node->file_name(), number(shifted ? 2 : 1))};
  }
  return {};
}

Difference FindResizedLayer(const Subject& reference, const Subject& twin, Nodes theirs,
                            Nodes ours) {
  std::erase_if(theirs, [&](const Node* node) { return WeightsOf(reference, *node) == kNoValue; });
  std::erase_if(ours, [&](const Node* node) { return WeightsOf(twin, *node) == kNoValue; });
  if (theirs.empty() || ours.empty()) return {.resized = theirs.size() + ours.size() > 1};
  const Tensor expected = WeightsByNeuron(reference, *theirs[0]).tensor();
  const Tensor actual = WeightsByNeuron(twin, *ours[0]).tensor();
  if (actual.sizes() == expected.sizes()) return {};
  Difference found{theirs[0],
                   ours[0],
                   fmt::format("It has {} of {}, and the reference {} of {}.",
                               Count(actual.size(0), "neuron"), Count(actual.size(1), "weight"),
                               Grouped(expected.size(0)), Grouped(expected.size(1))),
                   {},
                   actual.numel() < expected.numel(),
                   true};
  if (actual.size(1) == expected.size(1) && actual.size(0) == expected.size(0) + 1) {
    found.neuron = at::cdist(actual, expected).amin(1).argmax().item<int>();
    found.words += fmt::format(" Neuron {} has no counterpart.", *found.neuron);
  }
  return found;
}

// The weights of recurrent nodes, as matrices with a row for each gate of each unit.
std::vector<Bounded> RecurrentWeights(const Subject& subject, const Nodes& nodes) {
  std::vector<Bounded> matrices;
  for (const Node* node : nodes) {
    for (const ValueId id : IsRecurrent(*node) ? node->inputs : std::vector<ValueId>()) {
      if (id == kNoValue || !subject.graph.IsConstant(id)) continue;
      const Bounded& weights = subject.Constant(id);
      if (!IsReal(weights) || weights.tensor().squeeze().dim() < 2) continue;
      const Tensor radius = weights.exact() ? at::zeros_like(weights.tensor()) : weights.above;
      matrices.push_back(
          {weights.tensor().flatten(0, -2), radius.flatten(0, -2), radius.flatten(0, -2)});
    }
  }
  return matrices;
}

// Formats order the gates differently, so each of the twin's rows is looked for among all.
bool HasRetrainedCells(const std::vector<Bounded>& theirs, const std::vector<Bounded>& ours) {
  constexpr int64_t kRows = 32;
  return !theirs.empty() && std::ranges::any_of(ours, [&](const Bounded& own) {
    const Tensor rows = own.tensor().slice(0, 0, kRows);
    Tensor found = at::zeros({rows.size(0)}, rows.options().dtype(at::kBool));
    for (const Bounded& other : theirs) {
      if (other.tensor().size(1) != rows.size(1)) continue;
      const Tensor allowed = own.above.max() + other.above.max() + (1e-5 * rows.abs().max());
      found = found | at::cdist(rows, other.tensor(), INFINITY).amin(1).le(allowed);
    }
    return 2 * found.sum().item<int64_t>() < found.numel();
  });
}

// The nodes of the same kinds, in order: a longest common subsequence.
std::vector<std::pair<const Node*, const Node*>> PairNodes(const Nodes& first,
                                                           const Nodes& second) {
  Matrix longest(first.size() + 1, second.size() + 1);
  const auto same = [&](size_t i, size_t j) { return KindOf(*first[i]) == KindOf(*second[j]); };
  for (size_t i = 0; i < first.size(); ++i) {
    for (size_t j = 0; j < second.size(); ++j)
      longest[i + 1][j + 1] =
          same(i, j) ? longest[i][j] + 1 : std::max(longest[i][j + 1], longest[i + 1][j]);
  }
  std::vector<std::pair<const Node*, const Node*>> pairs;
  for (size_t i = first.size(), j = second.size(); i > 0 && j > 0;) {
    if (same(i - 1, j - 1)) {
      pairs.emplace(pairs.begin(), first[--i], second[--j]);
    } else {
      --(longest[i - 1][j] >= longest[i][j - 1] ? i : j);
    }
  }
  return pairs;
}

// The first nodes in a row that have no counterpart.
Nodes FirstUnpaired(const Nodes& nodes, const std::set<const Node*>& paired) {
  const auto is_paired = [&](const Node* node) { return paired.contains(node); };
  const auto first = std::ranges::find_if_not(nodes, is_paired);
  return {first, std::find_if(first, nodes.end(), is_paired)};
}

std::string Listed(const Nodes& nodes) {
  constexpr size_t kMost = 6;
  std::vector<std::string> names;
  for (const Node* node : nodes | std::views::take(kMost))
    names.push_back(fmt::format("{} `{}`", node->op, node->file_name()));
  if (nodes.size() > kMost) names.push_back(fmt::format("{} more", nodes.size() - kMost));
  return fmt::to_string(fmt::join(names, ", "));
}

Difference CompareNodes(const Stretch& reference, const Stretch& twin, const Nodes& theirs,
                        const Nodes& ours) {
  const auto pairs = PairNodes(theirs, ours);
  std::set<const Node*> paired;
  for (const auto& [a, b] : pairs) paired.insert({a, b});
  const Nodes lacking = FirstUnpaired(theirs, paired);
  const Nodes extra = FirstUnpaired(ours, paired);
  std::string others;
  if (!lacking.empty() && !extra.empty()) {
    others = fmt::format("It has {} where the reference has {}.", Listed(extra), Listed(lacking));
  } else if (!lacking.empty()) {
    others = fmt::format("It lacks the reference's {}.", Listed(lacking));
  } else if (!extra.empty()) {
    others = fmt::format("It has {}, which the reference lacks.", Listed(extra));
  }
  for (const auto& [a, b] : pairs) {
    if (DoesTheSame(reference, twin, *a, *b)) continue;
    Difference found{a, b, DescribeAttributes(*a, *b)};
    if (a->op == b->op || KindOf(*a) == "batchnorm")
      CompareConstants(reference.pass.subject, twin.pass.subject, found);
    const bool comes_first = a == theirs[0] && b == ours[0];
    if (found.words.empty() && !others.empty() && !comes_first) continue;
    if (found.words.empty())
      found.words = fmt::format("Its {} does not compute what the reference's {} does.",
                                DescribeNode(*b), DescribeNode(*a));
    if (!others.empty() && !comes_first) found.words += ' ' + others;
    return found;
  }
  return {lacking.empty() ? nullptr : lacking.back(), extra.empty() ? nullptr : extra.back(),
          others};
}

}  // namespace

std::string DescribeNode(const Node& node) {
  std::vector<std::string> settings;
  settings.reserve(node.attributes.size());
  for (const auto& [name, value] : node.attributes) settings.push_back(name + ' ' + value);
  return settings.empty() ? node.op : fmt::format("{} ({})", node.op, fmt::join(settings, ", "));
}

std::string DescribeAttributes(const Node& reference, const Node& twin) {
  if (reference.op != twin.op) return "";
  // Some exporters write the usual value of these, and others leave them out.
  const auto is_usual = [](const std::string& name, const std::string& value) {
    const bool ones = name == "strides" || name == "dilations" || name == "group" ||
                      name == "alpha" || name == "beta";
    return name == "kernel_shape" || value == "NOTSET" ||
           (name != "axis" &&
            value.find_first_not_of(ones ? "[1, ]" : "[0, ]") == std::string::npos);
  };
  std::map<std::string, std::pair<std::string, std::string>> both;
  for (const auto& [name, value] : twin.attributes) both[name].first = value;
  for (const auto& [name, value] : reference.attributes) both[name].second = value;
  std::vector<std::string> sentences;
  for (const auto& [name, values] : both) {
    const auto& [ours, theirs] = values;
    if (ours == theirs || ((ours.empty() || theirs.empty()) && is_usual(name, ours + theirs)))
      continue;
    sentences.push_back(fmt::format("Its attribute `{}` is {}, and {} in the reference.", name,
                                    ours.empty() ? "not set" : ours,
                                    theirs.empty() ? "not set" : theirs));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

bool NormalizationsWereTrained(const Subjects& subjects) {
  const auto list = [](const Subject& subject) {
    Nodes nodes;
    for (const size_t index : CanonicalOrder(subject.graph)) {
      const Node& node = subject.graph.nodes[index];
      if (node.role == Role::kNormalization && node.inputs.size() > 1 &&
          node.inputs[1] != kNoValue && subject.graph.IsConstant(node.inputs[1]))
        nodes.push_back(&node);
    }
    return nodes;
  };
  const Nodes theirs = list(subjects.reference);
  const Nodes ours = list(subjects.twin);
  size_t changed = 0;
  for (size_t i = 0; theirs.size() == ours.size() && i < ours.size(); ++i) {
    Difference found{theirs[i], ours[i]};
    CompareConstants(subjects.reference, subjects.twin, found);
    if (found.words.empty()) continue;
    ++changed;
    const auto zeros = [](const Subject& subject, const Node& node) {
      return subject.Sample(node.inputs[1]).eq(0).sum().item<int64_t>();
    };
    if (zeros(subjects.twin, *ours[i]) > zeros(subjects.reference, *theirs[i]) + 1 &&
        !subjects.twin.rounds())
      return true;
  }
  return changed > 1 && 2 * changed > ours.size();
}

Difference FindDifference(const Stretch& reference, const Stretch& twin) {
  const Nodes theirs = Unmatched(reference, twin);
  const Nodes ours = Unmatched(twin, reference);
  if (Difference found = FindMismatchedScaling(twin.pass.subject, ours); !found.words.empty())
    return found;
  Difference layer = FindResizedLayer(reference.pass.subject, twin.pass.subject, theirs, ours);
  if (!layer.words.empty()) return layer;

  // Formats spell reshapes in many ways, so those are blamed only if nothing else is.
  const auto without = [](Nodes nodes, const auto& is_left_out) {
    std::erase_if(nodes, [&](const Node* node) { return is_left_out(*node); });
    return nodes;
  };
  Difference found = CompareNodes(reference, twin, without(theirs, OnlyMovesOrRounds),
                                  without(ours, OnlyMovesOrRounds));
  const auto rounds = [](const Node& node) { return node.role == Role::kIdentity; };
  if (found.words.empty())
    found = CompareNodes(reference, twin, without(theirs, rounds), without(ours, rounds));
  found.resized = layer.resized;
  found.deliberate |= HasRetrainedCells(RecurrentWeights(reference.pass.subject, theirs),
                                        RecurrentWeights(twin.pass.subject, ours));
  return found;
}

}  // namespace dxp::verdict
