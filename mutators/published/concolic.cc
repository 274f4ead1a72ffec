// DeepConcolic (Sun et al.): take the ReLU that has never fired and the input that brings it
// nearest to that, and solve for the least change that makes it fire.

#include <interfaces/highs_c_api.h>

#include <cmath>
#include <ranges>

#include "corpus/base/text.h"
#include "harnesses/domains/constraint.h"
#include "harnesses/models/api/piecewise.h"
#include "mutators/published/published.h"

namespace dxp::inline published {
namespace {

// The move is u / s with each u in -1..1, and the program maximises s. So the distance needs no
// rows, and a border is the row slopes · u + value · s >= 0. Of the many thousands, only those that
// a solution has crossed are added.
class Program {
 public:
  Program(const Box& box, const Point& from)
      : highs_(Highs_create(), Highs_destroy), size_(std::ssize(from)) {
    constexpr int kMostIterations = 3000;
    Highs_setBoolOptionValue(highs_.get(), "output_flag", 0);
    Highs_setIntOptionValue(highs_.get(), "threads", 1);
    Highs_setIntOptionValue(highs_.get(), "simplex_iteration_limit", kMostIterations);
    Highs_setStringOptionValue(highs_.get(), "presolve", "off");
    for (int i = 0; i < size_; ++i)
      Highs_addCol(highs_.get(), 0, from[i] > box.low[i] ? -1 : 0, from[i] < box.high[i] ? 1 : 0, 0,
                   nullptr, nullptr);
    constexpr double kLargestS = 1e4;
    Highs_addCol(highs_.get(), -1, 0.5, kLargestS, 0, nullptr, nullptr);
    unit_ = box.radius;
  }

  void Keep(const Border& border) {
    const float largest =
        std::abs(std::ranges::max(border.slopes, {}, [](float one) { return std::abs(one); }));
    const double scale = largest > 0 ? 1 / largest : 1;
    std::vector<HighsInt> places;
    std::vector<double> factors;
    for (int i = 0; i <= size_; ++i) {
      const double factor = scale * (i < size_ ? border.slopes[i] : border.value / unit_);
      if (std::abs(factor) < 1e-6) continue;
      places.push_back(i);
      factors.push_back(factor);
    }
    Highs_addRow(highs_.get(), 0, INFINITY, std::ssize(places), places.data(), factors.data());
  }

  std::optional<Point> Solve(Point point) {
    Highs_run(highs_.get());
    if (Highs_getModelStatus(highs_.get()) != kHighsModelStatusOptimal) return std::nullopt;
    std::vector<double> solution(size_ + 1);
    Highs_getSolution(highs_.get(), solution.data(), nullptr, nullptr, nullptr);
    for (int i = 0; i < size_; ++i) point[i] += unit_ * solution[i] / solution[size_];
    return point;
  }

 private:
  std::unique_ptr<void, void (*)(void*)> highs_;
  int size_;
  double unit_ = 1;  // The distance at which s is 1.
};

// The point of a box nearest to `from`, in L∞, at which one ReLU has the other sign while those of
// earlier layers keep theirs and max-pools their winners. The box's parameters are the input's
// values. Nothing if there is none, or if the linear program takes too long.
std::optional<Point> NearestFlip(const Piecewise& network, const Box& box, const Point& from,
                                 size_t relu) {
  constexpr int kRounds = 40;
  constexpr size_t kBordersInRound = 96;
  // The flip must outlast the rounding to whole values, which moves each by up to a half.
  Border flip = network.BorderOf(from, relu);
  double squares = 0;
  for (float& slope : flip.slopes) {
    slope = -slope;
    squares += slope * slope;
  }
  flip.value = -flip.value - (std::max(box.grain, box.radius / 1000) * std::sqrt(squares));
  if (squares == 0) return std::nullopt;

  Program program(box, from);
  program.Keep(flip);
  for (int round = 0; round < kRounds; ++round) {
    std::optional<Point> point = program.Solve(from);
    if (!point) break;
    const Point free = *point;
    std::vector<Border> crossed = network.Crossed(from, free, relu, kBordersInRound);
    for (size_t i = 0; i < from.size(); ++i) {
      const float inside = (*point)[i] = std::clamp(free[i], box.low[i], box.high[i]);
      if (std::abs(free[i] - inside) < box.radius / 1000) continue;
      crossed.push_back({std::abs(inside - from[i]), Values(from.size())});
      crossed.back().slopes[i] = inside > free[i] ? 1 : -1;
    }
    if (crossed.empty()) return point;
    for (const Border& border : crossed) program.Keep(border);
  }
  return std::nullopt;
}

std::vector<int> LinearModels(const Tuning& tuning, const Harness& harness) {
  std::vector<int> models = TargetModels(tuning, harness);
  std::erase_if(models, [&](int model) { return harness.models[model]->piecewise() == nullptr; });
  return models;
}

// `made` gets the solution, if there is one.
Task<Result> Flip(Lineage& lineage, const Piecewise* network, size_t relu,
                  std::shared_ptr<InputPtr> made) {
  const Point from = co_await lineage.Begin(std::nullopt);
  const std::optional<Point> solution = NearestFlip(*network, lineage.box(), from, relu);
  const Point point = solution.value_or(from);
  const bool found = (co_await lineage.Judge(point)).found;
  if (solution) *made = std::make_shared<Input>(lineage.input());
  co_return {found};
}

class ConcolicMutator : public Mutator {
 public:
  ConcolicMutator(const SearchContext& context, int model)
      : context_(context), model_(model), network_(*context.harness.models[model]->piecewise()) {
    constexpr size_t kMostSeeds = 500;
    for (const size_t seed : context.corpus.Searched() | std::views::take(kMostSeeds))
      Observe({seed}, context.corpus.seeds()[seed].root->values);
  }

  std::string name() const override { return "concolic"; }
  size_t most_at_once() const override { return 1; }

  std::optional<Job> Plan(Rng& /*rng*/) override {
    const auto open = [](const Relu& one) { return one.fired ? -INFINITY : one.nearest; };
    const auto relu = std::ranges::max_element(relus_, {}, open);
    if (open(*relu) == -INFINITY) return std::nullopt;
    // Only another input brings it a second turn.
    relu->nearest = -INFINITY;
    ++relu->tries;
    const auto made = std::make_shared<InputPtr>();
    return Job{relu->parent, context_.harness.constraints[0].get(),
               [this, index = relu - relus_.begin(), made](Lineage& lineage) {
                 return Flip(lineage, &network_, index, made);
               },
               [this, seed = relu->parent.seed, made](const Result& /*result*/) {
                 if (*made) Observe({seed, *made}, (*made)->values);
               }};
  }

  std::vector<std::string> Notes() const override {
    return {fmt::format("{} of the {} ReLU positions of {} have fired",
                        Grouped(std::ranges::count(relus_, true, &Relu::fired)),
                        Grouped(relus_.size()), context_.info(model_).name)};
  }

 private:
  struct Relu {
    bool fired = false;
    float nearest = -INFINITY;
    Parent parent;
    int tries = 0;
  };

  void Observe(const Parent& parent, const Values& input) {
    constexpr int kMostTries = 8;
    const Values values = network_.Relus(input);
    relus_.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      Relu& relu = relus_[i];
      relu.fired |= values[i] > 0;
      // Each failure sends it further back in the queue.
      const float nearness = (values[i] - 0.01F) * (1 << (2 * relu.tries));
      if (relu.fired || relu.tries == kMostTries || !(nearness > relu.nearest)) continue;
      relu.nearest = nearness;
      relu.parent = parent;
    }
  }

  SearchContext context_;
  int model_;
  const Piecewise& network_;
  std::vector<Relu> relus_;
};

}  // namespace

void CheckConcolic(const Tuning& tuning, const Harness& harness) {
  if (harness.constraints.size() != 1 || harness.constraints[0]->name() != "linf")
    throw InputError(
        "minimises the L∞ distance, so it needs images or tensors and -constraint=linf.");
  if (!LinearModels(tuning, harness).empty()) return;
  throw InputError(
      "cannot take {}. It needs a float network on the CPU that is one chain of convolutions, "
      "dense layers, ReLUs and "
      "poolings, with at most 131,072 inner values.",
      harness.models[TargetModels(tuning, harness)[0]]->info().name);
}

void AddConcolic(const SearchContext& context, Mutators& mutators) {
  for (const int model : LinearModels(context.tuning, context.harness))
    mutators.push_back(std::make_unique<ConcolicMutator>(context, model));
}

}  // namespace dxp::inline published
