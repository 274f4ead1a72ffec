// The search of texts. It keeps a pool of edited sentences, and changes one edit of the one that is
// nearest to a finding. For labels that is the one on which the reference is least sure, so it
// alone is asked until it is in doubt.

#include <cmath>
#include <set>

#include "corpus/formats/codec.h"
#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

constexpr int kEvaluations = 200;  // Of one model, for one search.
constexpr int kChildren = 8;
constexpr float kDoubt = 2;    // The lead below which a twin may answer otherwise.
constexpr float kWear = 0.5F;  // What a sentence's turn adds to its distance.

// Adds an edit, or replaces or drops one.
Point Changed(Point point, const Box& box, Rng& rng) {
  const auto unused = std::ranges::find(point, 0.0F);
  const bool adds = unused != point.end() && (unused == point.begin() || rng.Chance(0.7F));
  float& choice = adds ? *unused : point[rng.Below(point.size())];
  choice = !adds && rng.Chance(0.1F) ? 0 : std::round(rng.Uniform(2, box.high[0]));
  return point;
}

Task<Result> SearchEdits(Lineage& lineage) {
  const Harness& harness = lineage.harness();
  const bool reference_leads = harness.by_labels() && harness.compares_models();
  const float least_lead = harness.oracle->min_margin();
  std::multimap<float, Point> pool{{0, co_await lineage.Begin(std::nullopt)}};
  // Many edits, such as those of case, may leave the tokens as they were.
  std::set<Values> seen;
  const auto is_new = [&](const Point& point) {
    Values text;
    lineage.region().Render(point, text);
    return seen.insert(harness.space.codec->Expand(text)).second;
  };
  is_new(pool.begin()->second);

  Result result;
  for (int spent = 0, turn = 0; spent < kEvaluations && turn < kEvaluations; ++turn) {
    auto parent = pool.extract(pool.begin());
    for (int i = 0; i < kChildren && spent < kEvaluations; ++i) {
      const Point point = Changed(parent.mapped(), lineage.box(), lineage.rng());
      if (!is_new(point)) continue;
      float distance = 0;
      if (reference_leads) {
        ++spent;
        distance = std::abs(LeadOf((co_await lineage.Score(0, point)).scores[0], lineage.label()));
      }
      if (!reference_leads || !(distance < least_lead || distance >= kDoubt)) {
        spent += static_cast<int>(harness.models.size());
        const Answer answer = co_await lineage.Judge(point);
        if (answer.found) co_return {true, 0};
        if (!AllFinite(answer.scores)) continue;
        if (!reference_leads)
          distance = -harness.oracle->Press(answer.scores, lineage.reference()).nearness;
      }
      if (!std::isfinite(distance)) continue;
      result.lead = std::min(result.lead, distance);
      pool.emplace(distance, point);
    }
    // The seed has no distance of its own, and so takes its best child's.
    parent.key() = (turn == 0 && !pool.empty() ? pool.begin()->first : parent.key()) + kWear;
    pool.insert(std::move(parent));
  }
  co_return result;
}

class EditMutator : public Mutator {
 public:
  explicit EditMutator(const SearchContext& context)
      : context_(context), fresh_(context.corpus.Searched()) {
    const auto& seeds = context.corpus.seeds();
    std::erase_if(
        fresh_, [&](size_t seed) { return seeds[seed].searches > 0 || seeds[seed].findings > 0; });
    std::ranges::stable_sort(fresh_, std::greater(),
                             [&](size_t seed) { return seeds[seed].distance; });
  }

  std::string name() const override { return "edits"; }
  double usual_cost() const override { return kEvaluations / 2.0; }
  double promise() const override { return 1; }
  bool is_urgent() const override { return !fresh_.empty(); }

  std::optional<Job> Plan(Rng& rng) override {
    const Parent parent =
        fresh_.empty() ? Parent{context_.corpus.Pick(rng).seed} : Parent{fresh_.back()};
    if (!fresh_.empty()) fresh_.pop_back();
    return Job{.parent = parent,
               .constraint = context_.AnyConstraint(rng),
               .search = SearchEdits,
               .seeks_coverage = false};
  }

 private:
  SearchContext context_;
  std::vector<size_t> fresh_;  // Seeds that have had no turn, the nearest last.
};

}  // namespace

void AddEditMutator(const SearchContext& context, Mutators& mutators) {
  if (context.harness.space.kind == InputKind::kText)
    mutators.push_back(std::make_unique<EditMutator>(context));
}

}  // namespace dxp::inline guided
