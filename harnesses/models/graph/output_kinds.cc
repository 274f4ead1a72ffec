#include "harnesses/models/graph/output_kinds.h"

#include <ATen/ATen.h>

#include <cmath>

#include "corpus/base/text.h"

namespace dxp::inline graph {
namespace {

using Holds = OutputInfo::Holds;
using Kind = Ending::Kind;

// One output of each answer in which it is finite and has this many values.
std::vector<at::Tensor> FiniteRows(const std::vector<Returned>& answers, size_t output,
                                   int64_t size) {
  std::vector<at::Tensor> rows;
  for (const Returned& answer : answers) {
    if (output >= answer.outputs.size()) continue;
    const at::Tensor& values = answer.outputs[output].values;
    if (values.defined() && values.numel() == size && values.isfinite().all().item<bool>())
      rows.push_back(values.flatten().to(at::kDouble));
  }
  return rows;
}

bool WithinUnit(const at::Tensor& row) {
  constexpr double kSlack = 1e-3;
  return row.min().item<double>() >= -kSlack && row.max().item<double>() <= 1 + kSlack;
}

// An 8-bit softmax rounds each class by up to half a step, and most of many classes to zero.
bool IsDistribution(const at::Tensor& row) {
  if (!WithinUnit(row)) return false;
  const double slack = 0.02 + (static_cast<double>(row.numel()) / 510);
  const auto sum = row.sum().item<double>();
  return row.numel() == 1 || (sum > std::max(0.0, 1 - slack) && sum < std::min(1.2, 1 + slack));
}

float NoiseOf(const Ending& ending, bool rounds, const OutputInfo& output) {
  constexpr float kFloat = 1e-4F;
  constexpr float kHalf = 0.02F;
  constexpr float kInteger = 0.1F;
  constexpr float kSteps = 8;
  // A sigmoid turns a small error into a large one wherever a mask is unsure.
  constexpr float kInMask = 0.25F;
  if (!ending.quantised && ending.kind != Kind::kUnknown) return rounds ? kHalf : kFloat;
  if (ending.kind == Kind::kSigmoid && output.is_map())
    return kInMask * std::sqrt(static_cast<float>(Volume(output.shape)));
  return ending.step ? kSteps * static_cast<float>(*ending.step) : kInteger;
}

class Reader {
 public:
  Reader(const OutputContext& context, const std::vector<Returned>& on_seeds,
         const std::function<const std::vector<Returned>&()>& on_fixed)
      : context_(context), on_seeds_(on_seeds), on_fixed_(on_fixed) {}

  OutputInfo Read(size_t index) const {
    const Ending ending = index < context_.endings.size() ? context_.endings[index] : Ending();
    const Returned::Output& given = on_seeds_[0].outputs[index];
    OutputInfo output{.name = given.name.empty() ? std::to_string(index) : given.name,
                      .named = !given.name.empty(),
                      .holds = Holds::kUnreadable,
                      .ranked = ending.kind == Kind::kRanking};
    std::ranges::replace_if(output.name, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
    if (!given.values.defined()) return output;
    output.shape = given.values.sizes().vec();
    output.noise = NoiseOf(ending, context_.rounds, output);
    if (context_.inputs_vary ? ending.selects && output.shape.size() != 3
                             : ending.selects || Varies(index)) {
      output.holds = Holds::kVarying;
    } else if (given.labels) {
      output.holds = Holds::kLabels;
    } else {
      ReadReal(index, ending, output);
    }
    const bool is_main = index == on_seeds_[0].main;
    output.positions =
        ReadPositions(output, ending, context_.medium, is_main ? context_.oracle : "");
    if (output.positions.kind != Positions::Kind::kNone) SettlePositions(index, ending, output);
    return output;
  }

 private:
  void SettlePositions(size_t index, const Ending& ending, OutputInfo& output) const {
    Positions& positions = output.positions;
    if (output.holds != Holds::kLabels) output.holds = Holds::kNumbers;
    const bool open = ending.kind == Ending::Kind::kUnknown || ending.kind == Kind::kMaySquash;
    const bool has_blank = positions.kind == Positions::Kind::kTranscript;
    if (positions.kind == Positions::Kind::kEmbeddings || (!open && !has_blank)) return;
    const std::vector<Returned>& answers = on_fixed_().empty() ? on_seeds_ : on_fixed_();
    const at::Tensor& values = answers[0].outputs.at(index).values;
    positions.probabilities |= open && WithinUnit(values);
    // The fixed input is no speech, so nearly all its frames are blank.
    if (has_blank) positions.blank = std::get<0>(values.argmax(-1).flatten().mode()).item<int>();
  }

  bool Varies(size_t index) const {
    return std::ranges::any_of(on_seeds_, [&](const Returned& answer) {
      return index >= answer.outputs.size() ||
             answer.outputs[index].values.numel() != on_seeds_[0].outputs[index].values.numel();
    });
  }

  void ReadReal(size_t index, const Ending& ending, OutputInfo& output) const {
    const int64_t size = Volume(output.shape);
    const ClassEvidence evidence = WeighOutput(output.name, output.shape, ending);
    const bool squashed = ending.kind == Kind::kSoftmax || ending.kind == Kind::kSigmoid;
    const bool open = ending.kind == Kind::kUnknown || ending.kind == Kind::kMaySquash ||
                      (ending.kind == Kind::kOther && size > 1);
    output.probabilities =
        squashed || (open && size > 0 && !output.is_map() && GivesProbabilities(index, size));
    if (evidence == ClassEvidence::kAgainst) {
      output.holds = Holds::kNumbers;
    } else if (ending.kind == Kind::kSigmoid && size > 1) {
      output.holds = Holds::kEither;  // Labels that do not exclude each other.
    } else if (evidence == ClassEvidence::kFor || output.probabilities) {
      output.holds = Holds::kClasses;
    } else {
      const auto real = std::ranges::count(on_seeds_[0].outputs, false, &Returned::Output::labels);
      output.holds = size > 1 && real == 1 ? Holds::kClasses : Holds::kEither;
    }
  }

  // A value outside 0..1 settles it without a further run.
  bool GivesProbabilities(size_t index, int64_t size) const {
    const std::vector<at::Tensor> seen = FiniteRows(on_seeds_, index, size);
    if (!std::ranges::all_of(seen, WithinUnit)) return false;
    std::vector<at::Tensor> rows = FiniteRows(on_fixed_(), index, size);
    if (rows.empty()) rows = seen;
    return !rows.empty() && std::ranges::all_of(rows, IsDistribution);
  }

  const OutputContext& context_;
  const std::vector<Returned>& on_seeds_;
  const std::function<const std::vector<Returned>&()>& on_fixed_;
};

}  // namespace

ClassEvidence WeighOutput(std::string_view name, const Shape& shape, const Ending& ending) {
  const auto axes = std::ranges::count_if(shape, [](int64_t size) { return size != 1; });
  if (axes > 1 || ending.kind == Kind::kRanking) return ClassEvidence::kAgainst;
  if (ending.kind == Kind::kSoftmax || NameSays(name, {"logit", "prob"}))
    return ClassEvidence::kFor;
  if (ending.kind == Kind::kQuantity ||
      NameSays(name, {"emb", "feat", "hidden", "pooler", "latent", "box", "bbox", "mask", "depth",
                      "keypoint", "landmark", "coord", "regress"})) {
    return ClassEvidence::kAgainst;
  }
  const bool single = !shape.empty() && axes == 0;
  return !single && NameSays(name, {"class", "cls", "score"}) ? ClassEvidence::kFor
                                                              : ClassEvidence::kNone;
}

std::vector<OutputInfo> ReadOutputs(const OutputContext& context,
                                    const std::vector<Returned>& on_seeds,
                                    const std::function<const std::vector<Returned>&()>& on_fixed) {
  const Reader reader(context, on_seeds, on_fixed);
  std::vector<OutputInfo> outputs;
  outputs.reserve(on_seeds[0].outputs.size());
  for (size_t i = 0; i < on_seeds[0].outputs.size(); ++i) outputs.push_back(reader.Read(i));
  return outputs;
}

}  // namespace dxp::inline graph
