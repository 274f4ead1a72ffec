#include "harnesses/domains/set/set_domain.h"

#include <fnmatch.h>

#include <queue>
#include <set>

#include "corpus/base/text.h"
#include "harnesses/domains/constraint.h"
#include "harnesses/domains/set/set_codec.h"

namespace dxp::inline domains {
namespace {

// A lineage chooses its candidates once, by the gradient or at random. Each then has a parameter,
// and is in the set while that is above a half. So no search holds anything of the input's width.

bool Has(const Values& set, int feature) {
  return std::ranges::binary_search(set, static_cast<float>(feature));
}

class AdditionRegion : public Region {
 public:
  AdditionRegion(RootPtr seed, const Space& space, const std::vector<int>& candidates, int most)
      : Region({std::move(seed), {"add", {{"max_added", most}}, candidates}}, space) {
    const Point none(candidates.size());
    box_ = {none, Point(none.size(), 1), none, 1, {1, std::ssize(none), 1}, 1};
  }

  std::span<const int> support() const override { return origin().rule.parameters; }

  void Render(const Point& point, Values& values) const override {
    values = root();
    for (size_t i = 0; i < point.size(); ++i) {
      if (point[i] > 0.5F) values.push_back(support()[i]);
    }
    std::ranges::sort(values);
  }

  Point PullBack(const Point& point, std::span<const float> gradient) const override {
    return {gradient.begin(), gradient.begin() + point.size()};
  }

  Point Locate(const Values& values) const override {
    Point point;
    for (const int feature : support()) point.push_back(Has(values, feature) ? 1 : 0);
    return point;
  }

  bool Contains(const Values& values) const override {
    Values rendered;
    Render(Locate(values), rendered);
    return rendered == values;
  }
};

class Additions : public Constraint {
 public:
  Additions(Space space, std::vector<int> addable, std::vector<int> common, int most)
      : space_(std::move(space)),
        addable_(std::move(addable)),
        common_(std::move(common)),
        most_(most) {}

  std::string name() const override { return "add"; }

  std::string Describe() const override {
    return fmt::format("at most {} of {} may be added, and none is removed", most_,
                       Count(addable_.size(), "feature"));
  }

  bool takes_hint() const override { return true; }

  std::vector<int> Place(const Root& root, std::span<const float> hint, Rng& rng) const override {
    std::set<int> chosen = hint.empty() ? std::set<int>() : Steepest(root, hint, rng);
    for (int tries = 0; std::ssize(chosen) < most_ && tries < 20 * most_; ++tries) {
      const std::vector<int>& from = common_.empty() || rng.Chance(0.25F) ? addable_ : common_;
      const int feature = from[rng.Below(from.size())];
      if (!Has(root.values, feature)) chosen.insert(feature);
    }
    return {chosen.begin(), chosen.end()};
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    const auto legal = [&](int feature) {
      return std::ranges::binary_search(addable_, feature) && !Has(root->values, feature);
    };
    if (std::ssize(parameters) > most_ || !std::ranges::all_of(parameters, legal)) return nullptr;
    return std::make_unique<AdditionRegion>(std::move(root), space_, parameters, most_);
  }

 private:
  // Each slope is discounted a little at random, so that a second try differs from the first.
  std::set<int> Steepest(const Root& root, std::span<const float> hint, Rng& rng) const {
    using Ranked = std::pair<float, int>;
    std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> best;
    float bar = 0;
    for (const int feature : addable_) {
      if (!(hint[feature] > bar) || Has(root.values, feature)) continue;
      best.emplace(hint[feature] * rng.Uniform(0.6F, 1), feature);
      if (std::ssize(best) <= most_) continue;
      best.pop();
      bar = best.top().first;
    }
    std::set<int> features;
    for (; !best.empty(); best.pop()) features.insert(best.top().second);
    return features;
  }

  Space space_;
  std::vector<int> addable_;
  std::vector<int> common_;
  int most_;
};

// Up to `most` of the `addable` features may be added to a set, and none is removed. Random choices
// favour the `common` ones, which holds a feature once for each seed that has it.
std::unique_ptr<Constraint> MakeAdditions(const Space& space, std::vector<int> addable,
                                          std::vector<int> common, int most) {
  return std::make_unique<Additions>(space, std::move(addable), std::move(common), most);
}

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
    return Matching(vocabulary, kManifestFeatures);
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
    std::vector<std::unique_ptr<Constraint>> one;
    one.push_back(
        MakeAdditions(space, addable, std::move(common), std::min<double>(most, addable.size())));
    return one;
  };
  return domain;
}

}  // namespace dxp::inline domains
