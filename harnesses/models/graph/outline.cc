#include "harnesses/models/graph/outline.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "corpus/base/text.h"

namespace dxp::inline graph {
namespace {

using Step = Outline::Step;

// Without domain, case and underscores, so that formats share most names: "logsoftmax".
std::string Stem(const Step& step) {
  std::string stem = Lower(step.op.substr(step.op.find_last_of(".:") + 1));
  std::erase(stem, '_');
  return stem;
}

bool Among(const Step& step, std::string_view stems) {
  return fmt::format(" {} ", stems).find(" " + Stem(step) + " ") != std::string::npos;
}

bool Mentions(const Step& step, std::initializer_list<std::string_view> words) {
  const std::string op = Lower(step.op);
  return std::ranges::any_of(
      words, [&](std::string_view word) { return op.find(word) != std::string::npos; });
}

// Whether it gives values of its first input as they are.
bool Moves(const Step& step) {
  return Among(step,
               "identity reshape flatten unflatten squeeze unsqueeze transpose permute t view "
               "unsafeview viewas reshapeas movedim swapaxes contiguous clone detach alias cpu "
               "dropout slice narrow select split gather indexselect expand tile pad zipmap "
               "arrayfeatureextractor repeatrow firstrow");
}

bool Casts(const Step& step) { return Among(step, "cast castlike to tocopy typeas"); }

bool Converts(const Step& step) {
  return Among(step,
               "quantizelinear dequantizelinear quantizepertensor dequantizepertensor dequantize "
               "fakequantizepertensoraffine makepertensorquantizedtensor");
}

std::optional<double> ScalarAt(const Outline& outline, const Step& step, size_t position) {
  if (position >= step.inputs.size()) return std::nullopt;
  const auto found = outline.scalars.find(step.inputs[position]);
  return found == outline.scalars.end() ? std::nullopt : std::optional(found->second);
}

bool Reads(const Step& step, size_t position, const std::set<int>& values) {
  return position < step.inputs.size() && values.contains(step.inputs[position]);
}

bool ReadsAny(const Step& step, const std::set<int>& values) {
  return std::ranges::any_of(step.inputs, [&](int value) { return values.contains(value); });
}

// The input with `others`, and what the steps that `pass` make of them.
template <typename Pass>
std::set<int> Follow(const Outline& outline, const Pass& pass,
                     const std::vector<int>& others = {}) {
  std::set<int> reached(others.begin(), others.end());
  reached.insert(outline.input);
  for (const Step& step : outline.steps) {
    if (pass(step, reached)) reached.insert(step.outputs.begin(), step.outputs.end());
    reached.erase(-1);
  }
  return reached;
}

// What depends on the input's values, and not only on its shape.
std::set<int> Varying(const Outline& outline) {
  return Follow(
      outline,
      [](const Step& step, const std::set<int>& reached) {
        return ReadsAny(step, reached) && !Among(step, "shape size symsize");
      },
      outline.others);
}

// Every quantised operator takes a tensor, then its scale, then its zero point.
void ReadQuantization(const Outline& outline, Port& port) {
  const std::set<int> same = Follow(outline, [](const Step& step, const std::set<int>& reached) {
    return Reads(step, 0, reached) && (Moves(step) || Among(step, "maxpool"));
  });
  for (const Step& step : outline.steps) {
    if (!Stem(step).starts_with("qlinear") &&
        !Among(step, "dequantizelinear qgemm dequantizepertensor makepertensorquantizedtensor")) {
      continue;
    }
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const std::optional<double> scale = ScalarAt(outline, step, i + 1);
      if (!Reads(step, i, same) || !(scale > 0)) continue;
      port.scale = scale;
      port.zero_point = static_cast<int>(
          std::clamp(ScalarAt(outline, step, i + 2).value_or(0), -65536.0, 65536.0));
      return;
    }
  }
}

// Ids may be shifted, clipped, masked or joined with others on their way to the table. Pixels may
// index a table too, for a tone curve, so 8-bit values are ids only to an embedding by that name.
void ReadTables(const Outline& outline, Port& port) {
  const std::set<int> varying = Varying(outline);
  const std::set<int> ids = Follow(outline, [](const Step& step, const std::set<int>& reached) {
    if (Moves(step) || Casts(step)) return Reads(step, 0, reached);
    return ReadsAny(step, reached) &&
           Among(step,
                 "add sub mod remainder clip clamp min max where maskedfill concat cat stack "
                 "listconstruct");
  });
  const bool bytes = port.type.ends_with("int8");
  const auto indexes = [&](const Step& step) {
    if (Among(step, "onehot embedlayernormalization qembedlayernormalization"))
      return Reads(step, 0, ids);
    const bool looks_up =
        Stem(step).starts_with("embedding") ||
        (!bytes &&
         Among(step, "gather gathernd gatherelements gatherblockquantized index indexselect"));
    return looks_up && !Reads(step, 0, varying) && ReadsAny(step, ids);
  };
  std::map<int, int64_t> tables = outline.tables;
  for (const Step& step : outline.steps) {
    const bool looks_up = indexes(step);
    port.token_ids |= looks_up;
    for (const int value : step.inputs) {
      const auto table = tables.find(value);
      if (table == tables.end()) continue;
      if (looks_up) port.vocabulary = std::max(port.vocabulary, table->second);
      if ((Casts(step) || Converts(step)) && value == step.inputs[0] && !step.outputs.empty())
        tables[step.outputs[0]] = table->second;
    }
  }
}

class Backward {
 public:
  explicit Backward(const Outline& outline) : outline_(outline), varying_(Varying(outline)) {
    for (const Step& step : outline.steps) {
      for (const int value : step.outputs) makers_[value] = &step;
    }
    makers_.erase(-1);
  }

  // The last step that changes the value. `step` takes the first quantisation on the way.
  const Step* Source(int value, std::optional<double>& step) const {
    for (size_t left = outline_.steps.size(); left > 0 && makers_.contains(value); --left) {
      const Step* maker = makers_.at(value);
      if (!Moves(*maker) && !Casts(*maker) && !Converts(*maker)) return maker;
      if (Converts(*maker) && !step) step = ScalarAt(outline_, *maker, 1);
      value = maker->inputs.empty() ? -1 : maker->inputs[0];
    }
    return nullptr;
  }

  // The source of an input that varies: the only one, or with `last` the last of several.
  const Step* Before(const Step& step, bool last = false) const {
    std::vector<int> inputs = step.inputs;
    std::erase_if(inputs, [&](int value) { return !varying_.contains(value); });
    std::optional<double> unused;
    if (inputs.empty() || (inputs.size() > 1 && !last)) return nullptr;
    return Source(inputs.back(), unused);
  }

  bool Selects(int output) const {
    std::set<int> needed{output};
    for (const Step& step : std::views::reverse(outline_.steps)) {
      if (std::ranges::none_of(step.outputs, [&](int one) { return needed.contains(one); }))
        continue;
      if (Among(step, "nonmaxsuppression nonzero compress unique") && ReadsAny(step, varying_))
        return true;
      needed.insert(step.inputs.begin(), step.inputs.end());
      needed.erase(-1);
    }
    return false;
  }

 private:
  const Outline& outline_;
  std::set<int> varying_;
  std::map<int, const Step*> makers_;
};

bool IsLinear(const Step& step) {
  return Among(step,
               "gemm matmul conv linear addmm mm conv1d conv2d convolution fusedgemm fusedmatmul "
               "qgemm qlinearmatmul qlinearconv");
}

// Whether it divides a vector by its Euclidean length.
bool DividesByLength(const Backward& backward, const Step& step) {
  if (!Among(step, "div")) return false;
  const Step* divisor = backward.Before(step, /*last=*/true);
  for (int i = 0; i < 4 && divisor != nullptr; ++i) {
    if (Among(*divisor, "reducel2 norm linalgvectornorm linalgnorm")) return true;
    if (!Among(*divisor, "clip clampmin clamp max add expandas")) break;
    std::optional<double> unused;
    divisor = divisor->inputs.empty() ? nullptr : backward.Source(divisor->inputs[0], unused);
  }
  return false;
}

// The threshold of a non-maximum suppression, or of a comparison whose result chooses rows.
double LeastScore(const Outline& outline) {
  double least = 0;
  for (const Step& step : outline.steps) {
    const size_t place = Among(step, "nonmaxsuppression")              ? 4
                         : Among(step, "greater greaterorequal gt ge") ? 1
                                                                       : SIZE_MAX;
    const double threshold = ScalarAt(outline, step, place).value_or(0);
    if (threshold < 1) least = std::max(least, threshold);
  }
  return least;
}

std::optional<Ending::Kind> KindOf(const Backward& backward, const Step& last) {
  using Kind = Ending::Kind;
  if (Among(last, "softmax qlinearsoftmax")) return Kind::kSoftmax;
  if (Among(last, "sigmoid qlinearsigmoid hardsigmoid")) return Kind::kSigmoid;
  if (Among(last, "topk")) return Kind::kRanking;
  if (Among(last, "logsoftmax")) return Kind::kLinear;
  if (Stem(last).ends_with("regressor") || DividesByLength(backward, last) ||
      Among(last, "tanh lpnormalization layernormalization layernorm nativelayernorm")) {
    return Kind::kQuantity;
  }
  const Step* layer = Among(last, "add qlinearadd") ? backward.Before(last) : &last;
  if (layer == nullptr || !IsLinear(*layer)) return std::nullopt;
  // A product with a matrix may only add up the probabilities of classes.
  const Step* before = backward.Before(*layer);
  if (before != nullptr && Among(*before, "softmax")) return std::nullopt;
  return Kind::kLinear;
}

}  // namespace

void ReadInputUse(const Outline& outline, Port& port) {
  if (port.whole()) ReadQuantization(outline, port);
  if (!port.scale) ReadTables(outline, port);
}

Ending ReadEnding(const Outline& outline, int output) {
  const auto any = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(outline.steps,
                               [&](const Step& step) { return Mentions(step, words); });
  };
  const Backward backward(outline);
  Ending ending{.quantised = any({"quantize", "qlinear", "qgemm", "integer", "nbits"}),
                .selects = backward.Selects(output)};
  if (ending.selects) ending.least_score = LeastScore(outline);
  const Step* last = backward.Source(output, ending.step);
  const Ending::Kind otherwise = any({"sigmoid", "softmax", "exp", "classifier", "opaque"})
                                     ? Ending::Kind::kMaySquash
                                     : Ending::Kind::kOther;
  ending.kind = last == nullptr ? otherwise : KindOf(backward, *last).value_or(otherwise);
  return ending;
}

}  // namespace dxp::inline graph
