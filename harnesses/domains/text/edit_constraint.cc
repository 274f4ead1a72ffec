// A region has one parameter for each edit that is allowed. At 0 it changes nothing, and at 1 it is
// the edit that the region was opened with. Any other value picks one of the possible edits.

#include "harnesses/domains/text/edit_constraint.h"

#include <cmath>

#include "corpus/base/text.h"

namespace dxp::inline domains {
namespace {

using Fits = std::function<bool(const Values&)>;

class EditRegion : public Region {
 public:
  EditRegion(RootPtr seed, int most, std::vector<Edit> recorded, std::vector<Edit> possible,
             Fits fits)
      : Region(
            {std::move(seed), {std::string(kEdits), {{"max_edits", most}}, ParametersOf(recorded)}},
            {}),
        recorded_(std::move(recorded)),
        possible_(std::move(possible)),
        fits_(std::move(fits)) {
    box_ = BoxOfChoices(most);
  }

  Origin OriginAt(const Point& point) const override {
    Origin result = origin();
    result.rule.parameters = ParametersOf(EditsAt(point));
    return result;
  }

  void Render(const Point& point, Values& values) const override {
    values = Edited(root(), EditsAt(point));
  }

  Point PullBack(const Point& point, std::span<const float> /*gradient*/) const override {
    return Point(point.size());
  }

  Point Locate(const Values& /*values*/) const override {
    Point point = box_.rest;
    std::fill_n(point.begin(), recorded_.size(), 1);
    return point;
  }

  bool Contains(const Values& values) const override { return Edited(root(), recorded_) == values; }

 private:
  std::vector<Edit> EditsAt(const Point& point) const {
    std::vector<Edit> edits;
    for (size_t i = 0; i < point.size(); ++i) {
      const int64_t choice = std::lround(point[i]);
      const bool own = choice == 1 && i < recorded_.size();
      if (choice == 0 || (!own && possible_.empty())) continue;
      const Edit& edit = own ? recorded_[i] : possible_[std::abs(choice) % possible_.size()];
      if (std::ranges::none_of(edits, [&](const Edit& other) { return other.Touches(edit); }))
        edits.push_back(edit);
    }
    // A typo makes more tokens, for which a long text has no room.
    while (!edits.empty() && !fits_(Edited(root(), edits))) edits.pop_back();
    return edits;
  }

  std::vector<Edit> recorded_;
  std::vector<Edit> possible_;
  Fits fits_;
};

class Edits : public Constraint {
 public:
  Edits(int most, std::optional<Lexicon> lexicon, Fits fits)
      : most_(most), lexicon_(std::move(lexicon)), fits_(std::move(fits)) {}

  std::string name() const override { return std::string(kEdits); }

  std::string Describe() const override {
    const bool any = lexicon_ && !lexicon_->synonyms.empty();
    return fmt::format(
        "at most {} of spelling, case, punctuation or spacing{}", Count(most_, "edit"),
        any ? ", or to a synonym of " + Count(lexicon_->synonyms.size(), "word") : "");
  }

  bool has_gradients() const override { return false; }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    std::optional<std::vector<Edit>> recorded = EditsOf(parameters, root->values);
    if (!recorded || std::ssize(*recorded) > most_) return nullptr;
    std::vector<Edit> possible = lexicon_ ? PossibleEdits(root->values, *lexicon_) : *recorded;
    for (const Edit& edit : *recorded) {
      if (std::ranges::count(possible, edit) == 0) return nullptr;
    }
    return std::make_unique<EditRegion>(std::move(root), most_, std::move(*recorded),
                                        std::move(possible), fits_);
  }

 private:
  int most_;
  std::optional<Lexicon> lexicon_;
  Fits fits_;
};

}  // namespace

std::unique_ptr<Constraint> MakeEdits(int most, std::optional<Lexicon> lexicon, Fits fits) {
  return std::make_unique<Edits>(most, std::move(lexicon), std::move(fits));
}

}  // namespace dxp::inline domains
