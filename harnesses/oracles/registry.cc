#include "harnesses/oracles/built_in.h"

namespace dxp::inline oracles {
namespace {

using Entry = std::pair<std::string, OracleFactory>;

std::vector<Entry>& Oracles() {
  static std::vector<Entry> oracles = {
      {"top1", MakeTopOne},       {"topk", MakeTopK},         {"regression", MakeRegression},
      {"steering", MakeSteering}, {"cosine", MakeCosine},     {"relative", MakeRelativeError},
      {"boxes", MakeBoxes},       {"mask", MakeMask},         {"tokens", MakeTokenLabels},
      {"ctc", MakeTranscript},    {"label", MakeSteadyLabel}, {"fairness", MakeSteadyLabel},
      {"nan", MakeFinite},
  };
  return oracles;
}

}  // namespace

void RegisterOracle(const std::string& name, OracleFactory make) {
  if (std::ranges::count(Oracles(), name, &Entry::first) > 0) {
    throw std::invalid_argument("there is an oracle `" + name + "` already");
  }
  Oracles().emplace_back(name, std::move(make));
}

std::vector<std::string> OracleNames() {
  std::vector<std::string> names;
  std::ranges::transform(Oracles(), std::back_inserter(names), &Entry::first);
  return names;
}

std::unique_ptr<Oracle> MakeOracle(const OracleSpec& spec) {
  const auto entry = std::ranges::find(Oracles(), spec.name, &Entry::first);
  if (entry == Oracles().end())
    throw std::invalid_argument("there is no oracle `" + spec.name + "`");
  return entry->second(spec);
}

}  // namespace dxp::inline oracles
