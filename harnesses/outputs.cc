#include "harnesses/outputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "corpus/base/error.h"
#include "corpus/base/text.h"

namespace dxp::inline harnesses {
namespace {

using Holds = OutputInfo::Holds;

constexpr double kUsualTolerance = 0.1;

Shape Squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool AreAlike(const OutputInfo& left, const OutputInfo& right) {
  return (left.holds == Holds::kLabels) == (right.holds == Holds::kLabels) &&
         (left.holds == Holds::kUnreadable) == (right.holds == Holds::kUnreadable);
}

// As ToScores does it for the main output.
Values LogProbabilities(Values values, bool probabilities) {
  if (values.size() == 1) values.insert(values.begin(), probabilities ? 1 - values[0] : 0);
  for (float& value : values) value = probabilities ? std::log(std::max(value, 1.2e-38F)) : value;
  return values;
}

float ShareThatDiffers(const Values& left, const Values& right) {
  size_t count = 0;
  for (size_t i = 0; i < left.size(); ++i) count += left[i] != right[i] ? 1 : 0;
  return static_cast<float>(count) / static_cast<float>(left.size());
}

size_t FurthestApart(const Values& left, const Values& right) {
  return std::ranges::max(std::views::iota(size_t{0}, left.size()), {},
                          [&](size_t i) { return std::abs(left[i] - right[i]); });
}

}  // namespace

std::vector<std::optional<size_t>> PairOutputs(const std::vector<OutputInfo>& known,
                                               const std::vector<OutputInfo>& others) {
  std::vector<std::optional<size_t>> partners(known.size());
  std::vector<bool> taken(others.size());
  const auto pair = [&](const auto& match) {
    for (size_t i = 0; i < known.size(); ++i) {
      for (size_t other = 0; other < others.size() && !partners[i]; ++other) {
        if (taken[other] || !AreAlike(known[i], others[other]) || !match(known[i], others[other]))
          continue;
        partners[i] = other;
        taken[other] = true;
      }
    }
  };
  pair([](const auto& a, const auto& b) { return a.named && b.named && a.name == b.name; });
  pair([](const auto& a, const auto& b) { return Squeezed(a.shape) == Squeezed(b.shape); });
  pair([](const auto& a, const auto& b) { return Volume(a.shape) == Volume(b.shape); });
  return partners;
}

std::string Describe(const OutputInfo& output) {
  const bool sized = output.holds != Holds::kVarying && !output.shape.empty();
  return fmt::format("`{}`{}", output.name, sized ? " (" + dxp::Describe(output.shape) + ")" : "");
}

std::string DescribeContent(const OutputInfo& output) {
  constexpr std::array kPositions = {
      "",          "a detector's boxes", "a mask", "a label for each position", "a CTC transcript",
      "embeddings"};
  if (output.positions.kind != Positions::Kind::kNone)
    return kPositions.at(static_cast<size_t>(output.positions.kind));
  switch (output.holds) {
    case Holds::kClasses:
      return output.probabilities ? "probabilities" : "logits";
    case Holds::kEither:
      return "class scores or numbers";
    case Holds::kNumbers:
      return "numbers";
    case Holds::kLabels:
      return "labels";
    case Holds::kVarying:
      return "a list whose size depends on the input";
    case Holds::kUnreadable:
      break;
  }
  return "no tensor of numbers";
}

OtherOutputs::OtherOutputs(std::vector<ModelInfo> models, const Rules& rules)
    : models_(std::move(models)),
      min_margin_(rules.oracle.min_margin),
      // The tolerance of another oracle is in other units.
      tolerance_(static_cast<float>(rules.oracle.is_open() || rules.oracle.name == "relative"
                                        ? rules.oracle.tolerance.value_or(kUsualTolerance)
                                        : kUsualTolerance)) {
  std::vector<Group> groups = MakeGroups();
  PlanMain(std::move(groups[0]), rules);
  for (Group& group : groups | std::views::drop(1)) PlanOther(std::move(group), rules);
  checks_ = groups.size() > 1 || !compared_.empty() || models_[0].scores_vary;
}

// The main outputs come first.
std::vector<OtherOutputs::Group> OtherOutputs::MakeGroups() const {
  std::vector<Group> groups(1);
  std::vector<OutputInfo> known;
  for (size_t model = 0; model < models_.size(); ++model) {
    const size_t main = models_[model].main_output;
    groups[0].members.push_back({model, main});
    std::vector<OutputInfo> others;
    std::vector<size_t> places;
    for (size_t i = 0; i < models_[model].all_outputs.size(); ++i) {
      if (i == main || std::ranges::count(models_[model].box_outputs, i) > 0) continue;
      others.push_back(models_[model].all_outputs[i]);
      places.push_back(i);
    }
    const std::vector<std::optional<size_t>> partners = PairOutputs(known, others);
    for (size_t i = 0; i < others.size(); ++i) {
      const auto partner = std::ranges::find(partners, std::optional(i));
      if (partner == partners.end()) known.push_back(others[i]);
      Group& group = partner == partners.end() ? groups.emplace_back()
                                               : groups[1 + partner - partners.begin()];
      group.members.push_back({model, places[i]});
    }
  }
  return groups;
}

void OtherOutputs::CheckShapes(const Group& group) const {
  const Member& first = group.members[0];
  for (const Member& member : group.members) {
    const OutputInfo& a = InfoOf(first);
    const OutputInfo& b = InfoOf(member);
    if (Volume(a.shape) == Volume(b.shape) &&
        (!a.is_map() || !b.is_map() || Squeezed(a.shape) == Squeezed(b.shape))) {
      continue;
    }
    throw InputError(
        "the output {} of {} cannot be compared with {} of {}. Export both with one shape, or name "
        "another output as `output` in a harness file.",
        Describe(a), models_[first.model].source, Describe(b), models_[member.model].source);
  }
}

std::shared_ptr<const Oracle> OtherOutputs::ForNumbers(const Group& group) const {
  OracleSpec spec{.name = "relative", .tolerance = tolerance_};
  for (const Member& member : group.members)
    spec.noise = std::max(spec.noise, InfoOf(member).noise);
  return MakeOracle(spec);
}

void OtherOutputs::PlanMain(Group group, const Rules& rules) {
  const OutputInfo& first = InfoOf(group.members[0]);
  const bool raw = models_[0].outputs == OutputKind::kRaw;
  if (!models_[0].box_outputs.empty()) {
    std::vector<std::string> parts;
    for (const size_t place : models_[0].box_outputs)
      parts.push_back(Describe(models_[0].all_outputs[place]));
    const Positions& coding = first.positions;
    plan_.push_back(fmt::format(
        "{} {} judged as a detector's boxes, {}{}.", fmt::join(parts, " and "),
        parts.size() > 1 ? "are" : "is",
        coding.listed    ? "which it has chosen itself"
        : coding.centred ? "each a centre and a size"
                         : "each two corners",
        coding.background >= 0 ? fmt::format(", with class {} as the background", coding.background)
        : coding.objectness    ? ", with an objectness"
                               : ""));
    return;
  }
  if (raw && rules.compares && rules.oracle.is_open()) CheckShapes(group);
  // A logit beside a probability shows that both are classifiers.
  const bool both = !raw && rules.compares && !rules.classes_known && models_.size() > 1 &&
                    std::ranges::all_of(group.members, [&](const Member& member) {
                      const OutputInfo& one = InfoOf(member);
                      return one.holds == Holds::kEither &&
                             one.probabilities == first.probabilities &&
                             Volume(one.shape) == Volume(first.shape);
                    });
  std::string line =
      fmt::format("the output {} is judged as {}.", Describe(first),
                  !raw ? "class scores"
                  : rules.oracle.is_open() || rules.oracle.name == first.positions.oracle()
                      ? (first.positions.oracle().empty() ? "numbers" : DescribeContent(first))
                      : "numbers");
  if (both) {
    group.oracle = ForNumbers(group);
    line += fmt::format(
        " It may hold quantities, so it is also a finding if {}. -oracle=top1 compares only the "
        "class, and -oracle=relative only the numbers.",
        group.oracle->Describe());
    compared_.push_back(std::move(group));
  }
  plan_.push_back(std::move(line));
}

void OtherOutputs::PlanOther(Group group, const Rules& rules) {
  const OutputInfo& first = InfoOf(group.members[0]);
  const auto any = [&](Holds holds) {
    return std::ranges::any_of(group.members,
                               [&](const Member& one) { return InfoOf(one).holds == holds; });
  };
  const auto leave = [&](const std::string& what) {
    unchecked_.push_back(fmt::format("The output `{}` {}.", first.name, what));
    plan_.push_back(fmt::format("the output {} {}.", Describe(first), what));
  };
  if (any(Holds::kUnreadable)) return leave("is not checked, since it is no tensor of numbers");
  if (!rules.compares || models_.size() == 1) {
    plan_.push_back(fmt::format("the output {} is checked for NaN and Inf.", Describe(first)));
    return;
  }
  const std::string only = "is only checked for NaN and Inf, since ";
  if (rules.main_only) return leave(only + "`output` names another");
  // What a cache holds has gone into the scores, and a count follows from the boxes.
  if (NameSays(first.name, {"present", "past key"}) ||
      (!models_[0].box_outputs.empty() && NameSays(first.name, {"num", "count"}))) {
    if (!std::exchange(planned_echoes_, true))
      plan_.push_back(
          fmt::format("the output {} and its like are checked for NaN and Inf.", Describe(first)));
    return;
  }
  if (any(Holds::kVarying)) return leave(only + "its size depends on the input");
  std::vector<std::string> lacking;
  for (size_t model = 0; model < models_.size(); ++model) {
    if (std::ranges::count(group.members, model, &Member::model) == 0)
      lacking.push_back(models_[model].name);
  }
  if (!lacking.empty()) {
    leave(fmt::format("of {} has no counterpart in {} to be compared with",
                      models_[group.members[0].model].name, fmt::join(lacking, " or ")));
  }
  if (group.members.size() == 1) return;
  CheckShapes(group);
  group.by_positions = first.positions.kind != Positions::Kind::kNone;
  if (group.by_positions) {
    group.oracle = MakeOracle({.name = std::string(first.positions.oracle()),
                               .min_margin = min_margin_,
                               .positions = first.positions});
  } else if (first.holds == Holds::kClasses) {
    group.oracle = MakeOracle({.min_margin = min_margin_});
  } else if (first.holds != Holds::kLabels) {
    group.oracle = ForNumbers(group);
  }
  plan_.push_back(fmt::format("the output {} is compared too: it is a finding if {}.",
                              Describe(first),
                              group.oracle ? group.oracle->Describe()
                                           : "its labels differ where no class scores are tied"));
  compared_.push_back(std::move(group));
}

std::optional<OutputFault> OtherOutputs::FindNonFinite(
    const std::vector<Confirmation>& answers) const {
  OutputFault fault{.margin = INFINITY};
  for (size_t model = 0; model < models_.size(); ++model) {
    const auto& outputs = answers[model].outputs;
    const auto bad =
        std::ranges::find(outputs, kNoLabel, [](const Values& one) { return LabelOf(one); });
    if (bad == outputs.end()) continue;
    if (fault.models.empty()) fault.output = models_[model].all_outputs[bad - outputs.begin()].name;
    fault.models.push_back(model);
  }
  return fault.models.empty() ? std::nullopt : std::optional(fault);
}

Values OtherOutputs::Read(const Group& group, const Member& member,
                          const std::vector<Confirmation>& answers) const {
  Values values = answers[member.model].outputs[member.place];
  if (group.oracle && group.oracle->reads() != Oracle::Reads::kOutputs)
    return LogProbabilities(std::move(values), InfoOf(member).probabilities);
  // Behind the best of a ranking, classes of nearly equal scores trade places.
  if (!group.oracle && InfoOf(group.members[0]).ranked && !values.empty()) values.resize(1);
  return values;
}

// A label may follow either side of a tie in the scores that it is made from.
bool OtherOutputs::ClassesAreClear(const std::vector<Confirmation>& answers) const {
  const auto clear = [&](const Values& scores, const Values& first) {
    return scores.size() == first.size() && LeadOf(scores, LabelOf(first)) > min_margin_;
  };
  for (size_t model = 0; model < models_.size(); ++model) {
    if (models_[model].outputs != OutputKind::kRaw &&
        !clear(answers[model].scores, answers[0].scores)) {
      return false;
    }
  }
  return std::ranges::all_of(compared_, [&](const Group& group) {
    if (!group.oracle || group.oracle->reads() == Oracle::Reads::kOutputs) return true;
    return std::ranges::all_of(group.members, [&](const Member& member) {
      return clear(Read(group, member, answers), Read(group, group.members[0], answers));
    });
  });
}

std::optional<OutputFault> OtherOutputs::Compare(const Group& group, const Member& other,
                                                 const std::vector<Confirmation>& answers) const {
  const Member& first = group.members[0];
  const Values a = Read(group, first, answers);
  const Values b = Read(group, other, answers);
  if (a == b) return std::nullopt;
  const auto fault = [&](float margin, const std::string& how) {
    const std::string& name = InfoOf(first).name;
    return OutputFault{
        name,
        {other.model},
        margin,
        fmt::format("{} and {} differ in the output `{}`: {}", models_[first.model].name,
                    models_[other.model].name, name, how)};
  };
  if (a.size() != b.size())
    return fault(1, fmt::format("{} values against {}", a.size(), b.size()));
  if (!group.oracle) {
    const float share = ShareThatDiffers(a, b);
    if (share <= (a.size() > 1 ? tolerance_ : 0) || !ClassesAreClear(answers)) return std::nullopt;
    return fault(share, a.size() > 1 ? fmt::format("{:.0f}% of its labels", 100 * share)
                                     : "another label for the same scores");
  }
  Matrix both(2, a.size());
  std::ranges::copy(b, std::ranges::copy(a, both.data.begin()).out);
  const Verdict verdict = group.oracle->JudgeSeed(both);
  if (!verdict.is_finding()) return std::nullopt;
  if (group.oracle->reads() != Oracle::Reads::kOutputs) {
    return fault(verdict.margin, fmt::format("class {} against {} (margin {:.3f})",
                                             verdict.labels[0], verdict.labels[1], verdict.margin));
  }
  if (group.by_positions) {
    return fault(verdict.margin,
                 fmt::format("{} (margin {:.3f})",
                             fmt::join(group.oracle->Answers(both), " against "), verdict.margin));
  }
  const size_t i = FurthestApart(a, b);
  return fault(verdict.margin,
               fmt::format("{:.4g} against {:.4g}{} (relative error {:.3f})", a[i], b[i],
                           a.size() > 1 ? fmt::format(" at index {}", i) : "", verdict.margin));
}

std::optional<OutputFault> OtherOutputs::FindDifference(
    const std::vector<Confirmation>& answers) const {
  for (const Group& group : compared_) {
    for (const Member& other : group.members | std::views::drop(1)) {
      if (std::optional<OutputFault> fault = Compare(group, other, answers)) return fault;
    }
  }
  return std::nullopt;
}

}  // namespace dxp::inline harnesses
