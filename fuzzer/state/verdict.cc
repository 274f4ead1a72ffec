#include "fuzzer/state/verdict.h"

#include "fuzzer/state/relative_paths.h"

namespace dxp::state {
namespace {

constexpr std::array<std::string_view, 6> kWords = {"unknown", "healthy",   "agrees",
                                                    "lossy",   "different", "faulty"};
constexpr std::array<std::string_view, 6> kKinds = {"node",    "layer", "loss",
                                                    "runtime", "shape", "failure"};

template <typename Enum>
Enum Named(std::span<const std::string_view> names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return static_cast<Enum>(found == names.end() ? 0 : found - names.begin());
}

}  // namespace

std::string ToString(VerdictWord word) { return std::string(kWords.at(static_cast<size_t>(word))); }

std::string VerdictCause::Place() const {
  return fmt::format("{} {}{}{}", model, layer.empty() ? "-" : layer,
                     neuron ? fmt::format(" neuron {}", *neuron) : "",
                     node.empty() ? "" : " node " + node);
}

Interval ModelVerdict::Agreement() const {
  if (seeds == 0) return {0, 1};
  constexpr double kDeviations = 1.96;
  const double added = kDeviations * kDeviations;
  const double kept = seeds - changed;
  const double centre = (kept + (added / 2)) / (seeds + added);
  const double reach =
      kDeviations * std::sqrt((kept * changed / seeds) + (added / 4)) / (seeds + added);
  return {std::max(centre - reach, 0.0), changed == 0 ? 1 : std::min(centre + reach, 1.0)};
}

void to_json(Json& json, const ModelVerdict& verdict) {
  const auto [low, high] = verdict.Agreement();
  json = {{"model", WithRelativePaths(verdict.model)},
          {"verdict", ToString(verdict.word)},
          {"sentence", WithRelativePaths(verdict.sentence)},
          {"causes", Json::array()},
          {"flips_pass", verdict.flips_pass},
          {"seeds", verdict.seeds},
          {"changed", verdict.changed},
          {"agreement_interval", {low, high}},
          {"too_few_seeds", verdict.too_few_seeds},
          {"labelled", verdict.labelled},
          {"right", verdict.right},
          {"reference_right", verdict.reference_right},
          {"layers", Json::array()}};
  for (const VerdictCause& cause : verdict.causes) {
    json["causes"].push_back({{"kind", kKinds.at(static_cast<size_t>(cause.kind))},
                              {"model", WithRelativePaths(cause.model)},
                              {"layer", cause.layer},
                              {"neuron", cause.neuron ? Json(*cause.neuron) : Json()},
                              {"node", cause.node},
                              {"words", WithRelativePaths(cause.words)},
                              {"artifact", cause.artifact}});
  }
  for (const auto& [name, error, lost] : verdict.layers)
    json["layers"].push_back(
        {{"name", name}, {"error", error.error}, {"allowance", error.allowance}, {"lost", lost}});
}

void from_json(const Json& json, ModelVerdict& verdict) {
  verdict = {.model = json.at("model"),
             .word = Named<VerdictWord>(kWords, json.at("verdict")),
             .sentence = json.at("sentence"),
             .flips_pass = json.at("flips_pass"),
             .seeds = json.at("seeds"),
             .changed = json.at("changed"),
             .too_few_seeds = json.at("too_few_seeds"),
             .labelled = json.at("labelled"),
             .right = json.at("right"),
             .reference_right = json.at("reference_right")};
  for (const Json& cause : json.at("causes")) {
    const Json& neuron = cause.at("neuron");
    verdict.causes.push_back(
        {{cause.at("layer"), neuron.is_null() ? std::nullopt : std::optional(neuron.get<int>()),
          cause.at("node"), cause.at("words")},
         Named<VerdictCause::Kind>(kKinds, cause.at("kind")),
         cause.at("model"),
         cause.at("artifact")});
  }
  for (const Json& layer : json.at("layers"))
    verdict.layers.push_back(
        {layer.at("name"), {layer.at("error"), layer.at("allowance")}, layer.at("lost")});
}

void JoinVerdicts(const Verdicts& more, Verdicts& verdicts) {
  if (verdicts.empty()) verdicts = more;
  for (size_t i = 0; i < std::min(more.size(), verdicts.size()); ++i) {
    const auto rank = [](const ModelVerdict& one) {
      return std::tuple(one.word, one.causes.size(), one.seeds);
    };
    if (rank(more[i]) > rank(verdicts[i])) verdicts[i] = more[i];
  }
}

bool AnyUnknown(const Verdicts& verdicts) {
  return std::ranges::count(verdicts, VerdictWord::kUnknown, &ModelVerdict::word) > 0;
}

bool IsRounding(const std::string& bucket, const Verdicts& verdicts) {
  const BucketParts parts(bucket);
  if (parts.labels.size() != verdicts.size() + 1 || parts.has_failure() || parts.kind == "layer")
    return false;
  const bool by_labels =
      std::ranges::count(parts.labels, parts.labels[0]) < std::ssize(parts.labels);
  for (size_t twin = 0; twin < verdicts.size(); ++twin) {
    const bool departs = by_labels ? parts.labels[twin + 1] != parts.labels[0]
                                   : verdicts[twin].word != VerdictWord::kAgrees;
    if (departs && !verdicts[twin].flips_pass) return false;
  }
  return std::ranges::any_of(verdicts, &ModelVerdict::flips_pass);
}

}  // namespace dxp::state
