#include "harnesses/domains/set/set_domain.h"

#include <fnmatch.h>

#include "harnesses/domains/set/additions.h"
#include "harnesses/domains/set/set_codec.h"
#include "harnesses/file/harness_file.h"

namespace dxp {
namespace {

constexpr int kUsualMaxAdded = 20;

std::vector<int> Matching(const Vocabulary& vocabulary, const std::vector<std::string>& patterns) {
  std::vector<int> features;
  for (int feature = 0; feature < vocabulary.size(); ++feature) {
    const auto matches = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), vocabulary[feature].c_str(), 0) == 0;
    };
    if (std::ranges::any_of(patterns, matches)) features.push_back(feature);
  }
  return features;
}

std::vector<int> Addable(const InputSpec& input, const Vocabulary& vocabulary,
                         const Messages& messages) {
  if (!input.addable.empty()) {
    std::vector<int> features = Matching(vocabulary, input.addable);
    if (!features.empty()) return features;
    throw InputError(
        "no name in {} may be added: none matches {}. Set `addable` in a harness file.",
        input.features, fmt::join(input.addable, ", "));
  }
  if (input.kind.empty() && !Matching(vocabulary, {"permission::*"}).empty()) {
    messages.info(
        "the names are Drebin's, so only manifest features are added, as with -harness=drebin.");
    return Matching(vocabulary, ReadHarness("drebin").input.addable);
  }
  return Matching(vocabulary, {"*"});
}

}  // namespace

NamedDomain LoadSetDomain(const HarnessSpec& spec, const Messages& messages) {
  if (spec.input.features.empty()) {
    throw InputError(
        "sets of features need -features=FILE, with one name a line in the order of the models' "
        "inputs.");
  }
  for (const std::string& name : spec.constraints) {
    if (name != "add")
      throw InputError("the constraint `{}` is not for sets. Use `add`, with -max_added=N.", name);
  }
  const double most =
      spec.bounds.contains("max_added") ? spec.bounds.at("max_added") : kUsualMaxAdded;
  if (most != std::floor(most)) throw InputError("-max_added={} must be a whole number.", most);

  const auto vocabulary = std::make_shared<const Vocabulary>(spec.input.features);
  const Space space{
      InputKind::kSet, {vocabulary->size()}, 0, 1, true, MakeSetCodec(vocabulary, messages)};
  NamedDomain domain{space};
  domain.constrain = [space, most, addable = Addable(spec.input, *vocabulary, messages)](
                         const std::vector<Sample>& samples) {
    std::vector<int> common;
    for (const Sample& sample : samples) {
      if (sample.origin) continue;
      std::ranges::copy_if(sample.values, std::back_inserter(common), [&](int feature) {
        return std::ranges::binary_search(addable, feature);
      });
    }
    return MakeAdditions(space, addable, std::move(common), std::min<double>(most, addable.size()));
  };
  return domain;
}

}  // namespace dxp
