#include "mutators/published/nearest_flip.h"

#include <interfaces/highs_c_api.h>

#include <cmath>

namespace dxp {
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

}  // namespace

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

}  // namespace dxp
