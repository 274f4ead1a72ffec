// A region has one parameter for each swap that is allowed. At 0 it swaps nothing, and at 1 it is
// the swap that the region was opened with. Any other value stands for a swap drawn at random, so a
// search that moves one parameter tries another swap in its place and keeps the rest.
//
// A rule's parameters are the key of those draws, and then each swap's place and token.

#include "harnesses/domains/tokens.h"

#include <cmath>
#include <limits>
#include <set>

#include "corpus/base/text.h"

namespace dxp::inline domains {
namespace {

struct Vocabulary {
  std::vector<std::vector<int>> lists;  // One sorted list for all places, or one for each.

  const std::vector<int>& At(size_t place) const { return lists[place % lists.size()]; }
};

using VocabularyPtr = std::shared_ptr<const Vocabulary>;

constexpr int kUsualSwaps = 3;

std::vector<int> ParametersOf(int key, const Values& root, const Values& values) {
  std::vector<int> parameters{key};
  for (int place = 0; place < std::ssize(root); ++place) {
    if (values[place] != root[place])
      parameters.insert(parameters.end(), {place, static_cast<int>(values[place])});
  }
  return parameters;
}

class SwapRegion : public Region {
 public:
  SwapRegion(RootPtr seed, const Space& space, VocabularyPtr vocabulary, int most,
             const std::vector<int>& parameters)
      : Region(
            {std::move(seed), {std::string(kTokens), {{std::string(kTokens), most}}, parameters}},
            space),
        vocabulary_(std::move(vocabulary)) {
    box_ = BoxOfChoices(most);
  }

  Origin OriginAt(const Point& point) const override {
    Values values;
    Render(point, values);
    Origin result = origin();
    result.rule.parameters = ParametersOf(parameters()[0], root(), values);
    return result;
  }

  void Render(const Point& point, Values& values) const override {
    values = root();
    for (size_t i = 0; i < point.size(); ++i) {
      const int64_t choice = std::lround(point[i]);
      if (choice == 1 && i < recorded()) {
        values[place(i)] = token(i);
      } else if (choice != 0 && vocabulary_) {
        Rng rng = Rng(parameters()[0]).Fork(i).Fork(choice);
        const size_t drawn = rng.Below(values.size());
        const std::vector<int>& tokens = vocabulary_->At(drawn);
        if (!tokens.empty()) values[drawn] = tokens[rng.Below(tokens.size())];
      }
    }
  }

  Point PullBack(const Point& point, std::span<const float> /*gradient*/) const override {
    return Point(point.size());
  }

  Point Locate(const Values& values) const override {
    Point point = box_.rest;
    for (size_t i = 0; i < recorded(); ++i) point[i] = values[place(i)] == token(i) ? 1 : 0;
    return point;
  }

  bool Contains(const Values& values) const override {
    Values rendered;
    Render(Locate(values), rendered);
    return rendered == values;
  }

 private:
  const std::vector<int>& parameters() const { return origin().rule.parameters; }
  size_t recorded() const { return parameters().size() / 2; }
  int place(size_t swap) const { return parameters()[1 + (2 * swap)]; }
  float token(size_t swap) const { return parameters()[2 + (2 * swap)]; }

  VocabularyPtr vocabulary_;
};

class Tokens : public Constraint {
 public:
  Tokens(Space space, VocabularyPtr vocabulary, int most)
      : space_(std::move(space)), vocabulary_(std::move(vocabulary)), most_(most) {}

  std::string name() const override { return std::string(kTokens); }

  std::string Describe() const override {
    return fmt::format(
        "at most {} may be swapped for others {}", Count(most_, "token"),
        vocabulary_->lists.size() > 1
            ? "that the seeds have in the same place"
            : fmt::format("of the {} that the seeds use", Grouped(vocabulary_->At(0).size())));
  }

  bool has_gradients() const override { return false; }

  std::vector<int> Place(const Root& /*root*/, std::span<const float> /*hint*/,
                         Rng& rng) const override {
    return {static_cast<int>(rng.Below(std::numeric_limits<int>::max()))};
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    if (parameters.size() % 2 == 0 || std::ssize(parameters) / 2 > most_) return nullptr;
    for (size_t i = 1; i < parameters.size(); i += 2) {
      if (parameters[i] < 0 || parameters[i] >= std::ssize(root->values) ||
          !std::ranges::binary_search(vocabulary_->At(parameters[i]), parameters[i + 1])) {
        return nullptr;
      }
    }
    return std::make_unique<SwapRegion>(std::move(root), space_, vocabulary_, most_, parameters);
  }

 private:
  Space space_;
  VocabularyPtr vocabulary_;
  int most_;
};

VocabularyPtr VocabularyOf(const std::vector<Sample>& samples, size_t lists) {
  std::vector<std::set<int>> tokens(lists);
  const auto add = [&](const Values& values, const std::string& name) {
    for (size_t place = 0; place < values.size(); ++place) {
      const float value = values[place];
      // Beyond this a float does not hold every whole number.
      if (value != std::floor(value) || std::abs(value) > 0x1p24F) {
        throw InputError("{} holds {}, but token ids are whole numbers of at most 16,777,216.",
                         name, value);
      }
      tokens[place % lists].insert(static_cast<int>(value));
    }
  };
  for (const Sample& sample : samples) {
    const RootPtr& root = sample.origin ? sample.origin->root : sample.root;
    add(root ? root->values : sample.values, sample.name);
    // A corpus entry took its tokens from seeds, which a resume need not name again.
    if (sample.origin && sample.origin->rule.constraint == kTokens) add(sample.values, sample.name);
    for (const RootPtr spilled : sample.spilled) add(spilled->values, spilled->name);
  }
  auto vocabulary = std::make_shared<Vocabulary>();
  for (const std::set<int>& list : tokens) vocabulary->lists.emplace_back(list.begin(), list.end());
  return vocabulary;
}

}  // namespace

bool TakesTokens(const std::vector<Consumer>& consumers, const Space& space) {
  return space.kind == InputKind::kTensor &&
         std::ranges::any_of(consumers, [](const Consumer& one) { return one.port.token_ids; });
}

bool HasFractions(const Values& values) {
  return std::ranges::any_of(values, [](float value) { return value != std::floor(value); });
}

std::unique_ptr<Constraint> MakeTokens(const Space& space, std::optional<double> bound,
                                       const std::vector<Sample>& samples, bool by_place) {
  if (space.kind != InputKind::kTensor) {
    throw InputError("the constraint `tokens` is for token ids, but each input is {}.",
                     Describe(space.kind, space.shape));
  }
  if (bound && *bound < 1) throw InputError("-tokens={} allows no swap.", *bound);
  return std::make_unique<Tokens>(space, VocabularyOf(samples, by_place ? space.size() : 1),
                                  std::min<double>(bound.value_or(kUsualSwaps), space.size()));
}

std::unique_ptr<Region> RegionOfSwaps(const Input& input, const Space& space) {
  const std::vector<int> parameters = ParametersOf(0, input.origin.root->values, input.values);
  const auto& bounds = input.origin.rule.bounds;
  const auto bound = bounds.find(std::string(kTokens));
  const size_t swaps = parameters.size() / 2;
  const double most = bound == bounds.end() ? swaps : std::min<double>(bound->second, space.size());
  if (!(swaps <= most)) return nullptr;
  return std::make_unique<SwapRegion>(input.origin.root, space, nullptr, most, parameters);
}

}  // namespace dxp::inline domains
