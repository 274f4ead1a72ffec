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

// The edits that were tried, by how far each moved a sentence toward a finding.
using Merits = std::multimap<float, float, std::greater<>>;

// Adds an edit, or replaces one. It is a new one, or one that has done well in another sentence.
// Returns its place.
size_t Change(const Box& box, const Merits& merits, Rng& rng, Point& point) {
  constexpr size_t kEnoughTried = 16;
  constexpr size_t kBest = 8;
  const auto unused = std::ranges::find(point, 0.0F);
  const bool adds = unused != point.end() && (unused == point.begin() || rng.Chance(0.7F));
  const size_t place = adds ? unused - point.begin() : rng.Below(point.size());
  point[place] = merits.size() >= kEnoughTried && rng.Chance(0.4F)
                     ? std::next(merits.begin(), rng.Below(kBest))->second
                     : std::round(rng.Uniform(2, box.high[0]));
  return place;
}

// Asks the twins, whose scores join the reference's. Returns whether they look like a finding.
Task<bool> TwinsDiffer(Lineage& lineage, const Point& point, Matrix scores) {
  for (int model = 1; model < std::ssize(lineage.harness().models); ++model)
    scores.Append((co_await lineage.Score(model, point)).scores[0]);
  co_return lineage.harness().oracle->Judge(scores, lineage.reference()).is_finding();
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
  Merits merits;
  const auto models = static_cast<int>(harness.models.size());
  for (int spent = 0, turn = 0; spent < kEvaluations && turn < kEvaluations; ++turn) {
    auto parent = pool.extract(pool.begin());
    std::vector<std::pair<float, float>> tried;  // Each child's distance and new edit.
    for (int i = 0; i < (turn == 0 ? 3 : 1) * kChildren && spent < kEvaluations; ++i) {
      Point point = parent.mapped();
      const size_t place = Change(lineage.box(), merits, lineage.rng(), point);
      if (!is_new(point)) continue;
      float distance = 0;
      bool judged = !reference_leads;
      if (reference_leads) {
        const Matrix scores = (co_await lineage.Score(0, point)).scores;
        distance = std::abs(LeadOf(scores[0], lineage.label()));
        const bool in_doubt = !(distance < least_lead || distance >= kDoubt);
        spent += in_doubt ? models : 1;
        judged = in_doubt && co_await TwinsDiffer(lineage, point, scores);
      }
      if (judged) {
        spent += models;
        const Answer answer = co_await lineage.Judge(point);
        if (answer.found) co_return {true, 0};
        if (!AllFinite(answer.scores)) continue;
        if (!reference_leads)
          distance = -harness.oracle->Press(answer.scores, lineage.reference()).nearness;
      }
      if (!std::isfinite(distance)) continue;
      result.lead = std::min(result.lead, distance);
      tried.emplace_back(distance, point[place]);
      pool.emplace(distance, std::move(point));
    }
    // Most edits do little, so the middle child stands for the parent without the edit.
    std::ranges::sort(tried);
    const float usual = tried.empty() ? parent.key() : tried[tried.size() / 2].first;
    for (const auto& [distance, edit] : tried) merits.emplace(usual - distance, edit);
    parent.key() = (turn == 0 ? usual : parent.key()) + kWear;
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
    const Parent parent{fresh_.empty() ? Retried(rng) : fresh_.back()};
    if (!fresh_.empty()) fresh_.pop_back();
    return Job{.parent = parent,
               .constraint = context_.AnyConstraint(rng),
               .search = SearchEdits,
               .seeks_coverage = false};
  }

 private:
  // One that is not split yet, if there is any.
  size_t Retried(Rng& rng) {
    const std::vector<size_t>& seeds = context_.corpus.Searched();
    for (size_t left = seeds.size(); left > 0; --left) {
      const size_t seed = seeds[next_++ % seeds.size()];
      if (context_.corpus.seeds()[seed].findings == 0) return seed;
    }
    return seeds[rng.Below(seeds.size())];
  }

  SearchContext context_;
  size_t next_ = 0;
  std::vector<size_t> fresh_;  // Seeds that have had no turn, the nearest last.
};

}  // namespace

void AddEditMutator(const SearchContext& context, Mutators& mutators) {
  if (context.harness.space.kind == InputKind::kText)
    mutators.push_back(std::make_unique<EditMutator>(context));
}

}  // namespace dxp::inline guided
