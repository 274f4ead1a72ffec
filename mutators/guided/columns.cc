// The search of rows in which only a few cells may change. Which cells those are matters most, so
// it trades one column for another as well as moving their values, and keeps what comes nearer to a
// finding. It needs no gradient, so it serves forests too.

#include <cmath>

#include "mutators/guided/guided.h"

namespace dxp::inline guided {
namespace {

struct Row {
  std::vector<int> columns;
  Values values;
  float nearness = -INFINITY;
};

// Gives one parameter any value, or moves it a little. A category is taken by its vote.
void Redraw(const Box& box, size_t place, Rng& rng, Point& point) {
  const float wanted = rng.Chance(0.6F)
                           ? rng.Uniform(box.low[place], box.high[place])
                           : point[place] + (rng.Uniform(-1, 1) * std::pow(0.02F, rng.Uniform()));
  point[place] = std::clamp(wanted, box.low[place], box.high[place]);
}

// A row near `from`, whose region the lineage is then in.
Point Neighbour(Lineage& lineage, const Row& from) {
  Rng& rng = lineage.rng();
  std::vector<int> columns = from.columns;
  const std::vector<int> others =
      lineage.constraint().Place(*lineage.region().origin().root, {}, rng);
  if (!others.empty() && std::ranges::count(columns, others[0]) == 0 && rng.Chance(0.7F))
    columns[rng.Below(columns.size())] = others[0];
  if (!lineage.Reopen(columns)) lineage.Reopen(from.columns);
  const Point start = lineage.region().Locate(from.values);
  Values unchanged;
  lineage.region().Render(start, unchanged);

  // Numbers come first among the parameters, and would be outnumbered by the categories' votes.
  constexpr int kMostDraws = 40;
  Point point;
  Values values;
  for (int draw = 0; draw < kMostDraws; ++draw) {
    point = start;
    const size_t count = rng.Chance(0.5F) ? std::min(point.size(), columns.size()) : point.size();
    Redraw(lineage.box(), rng.Below(count), rng, point);
    lineage.region().Render(point, values);
    if (values != unchanged && values != from.values) break;
  }
  return point;
}

Task<Result> SearchColumns(Lineage& lineage) {
  constexpr int kSteps = 300;
  constexpr float kTemperature = 0.1F;
  const Harness& harness = lineage.harness();
  const int models = static_cast<int>(harness.models.size());
  co_await lineage.Begin(std::nullopt);
  Row row{lineage.region().origin().rule.parameters, lineage.region().origin().root->values};
  Result result;
  for (int step = 0; step < kSteps && !row.columns.empty(); ++step) {
    const Point point = Neighbour(lineage, row);
    // Scores come in batches, where a judgement may ask each runtime about each row alone.
    Matrix scores;
    for (int model = 0; model < models; ++model)
      scores.Append((co_await lineage.Score(model, point)).scores[0]);
    if (harness.oracle->Judge(scores, lineage.reference()).is_finding() &&
        (co_await lineage.Judge(point)).found)
      co_return {true, 0};
    if (!AllFinite(scores)) continue;
    const float nearness = harness.oracle->Press(scores, lineage.reference()).nearness;
    result.lead = std::min(result.lead, std::max(0.0F, -nearness));
    if (nearness < row.nearness + (kTemperature * std::log(lineage.rng().Uniform()))) continue;
    row = {lineage.region().origin().rule.parameters, {}, nearness};
    lineage.region().Render(point, row.values);
  }
  co_return result;
}

class ColumnMutator : public Mutator {
 public:
  ColumnMutator(const SearchContext& context, const Constraint* constraint)
      : context_(context), constraint_(constraint), seeds_(context.corpus.Searched()) {}

  std::string name() const override { return "columns"; }
  double usual_cost() const override { return 200; }
  double promise() const override { return 1; }

  // The seeds that are not split yet take turns.
  std::optional<Job> Plan(Rng& /*rng*/) override {
    while (!seeds_.empty()) {
      next_ %= seeds_.size();
      if (context_.corpus.seeds()[seeds_[next_]].findings == 0)
        return Job{.parent = {seeds_[next_++]},
                   .constraint = constraint_,
                   .search = SearchColumns,
                   .seeks_coverage = false};
      seeds_.erase(seeds_.begin() + next_);
    }
    return std::nullopt;
  }

 private:
  SearchContext context_;
  const Constraint* constraint_;
  std::vector<size_t> seeds_;
  size_t next_ = 0;
};

}  // namespace

void AddColumnMutator(const SearchContext& context, Mutators& mutators) {
  for (const auto& constraint : context.harness.constraints) {
    if (constraint->name() == "columns" && constraint->takes_hint())
      mutators.push_back(std::make_unique<ColumnMutator>(context, constraint.get()));
  }
}

}  // namespace dxp::inline guided
