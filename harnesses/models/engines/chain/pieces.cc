#include "harnesses/models/engines/chain/pieces.h"

#include "harnesses/models/engines/chain/pass.h"

namespace dxp::inline engines {
namespace {

using Kind = Chain::Step::Kind;
constexpr int kNone = -1;

// A value of a buffer less another, either of which may be left out. They are offsets.
struct Difference {
  size_t buffer = 0;
  int more = kNone;
  int less = kNone;
  float breach = 0;
};

class ChainPieces : public Piecewise {
 public:
  explicit ChainPieces(const Chain& chain) : chain_(chain), lanes_(chain.kernels.lanes) {}

  Values Relus(std::span<const float> input) const override {
    Pass pass(chain_);
    pass.Forward({&input, 1}, chain_.scores);
    Values values;
    for (size_t step = 0; step < chain_.scores; ++step) {
      if (chain_.steps[step].kind != Kind::kClamp) continue;
      for (size_t i = 0; i < pass.floats(step); i += lanes_) values.push_back(pass.values(step)[i]);
    }
    return values;
  }

  Border BorderOf(std::span<const float> input, size_t relu) const override {
    Border border = Linearise(input, {Find(relu)})[0];
    if (border.value > 0) return border;
    border.value = -border.value;
    for (float& slope : border.slopes) slope = -slope;
    return border;
  }

  std::vector<Border> Crossed(std::span<const float> input, std::span<const float> other,
                              size_t relu, size_t most) const override {
    const size_t end = Find(relu).buffer;
    Pass pass(chain_);
    pass.Forward(std::array{input, other}, end);
    std::vector<Difference> all;
    for (size_t step = 0; step < end && all.size() < most; ++step) {
      std::vector<Difference> broken = Broken(pass, step);
      std::ranges::stable_sort(broken, std::greater(), &Difference::breach);
      broken.resize(std::min(broken.size(), most - all.size()));
      all.insert(all.end(), broken.begin(), broken.end());
    }
    return Linearise(input, all);
  }

 private:
  Difference Find(size_t relu) const {
    for (size_t step = 0;; ++step) {
      if (chain_.steps.at(step).kind != Kind::kClamp) continue;
      const size_t size = chain_.buffers[step].size();
      if (relu < size) return {step, static_cast<int>(relu * lanes_)};
      relu -= size;
    }
  }

  // The first lane holds the input, and the second the other one.
  std::vector<Difference> Broken(const Pass& pass, size_t step) const {
    constexpr float kSlack = 1e-4F;
    const Chain::Step& plan = chain_.steps[step];
    const float* values = pass.values(step);
    std::vector<Difference> broken;
    const auto check = [&](int more, int less) {
      const float breach =
          (less == kNone ? 0 : values[less + 1]) - (more == kNone ? 0 : values[more + 1]);
      if (breach > kSlack) broken.push_back({step, more, less, breach});
    };
    for (int i = 0; plan.kind == Kind::kClamp && i < pass.floats(step); i += lanes_)
      values[i] > 0 ? check(i, kNone) : check(kNone, i);
    for (const int corner : plan.pooling.corners) {
      const int winner = std::ranges::max(plan.pooling.window, {},
                                          [&](int offset) { return values[corner + offset]; });
      for (const int offset : plan.pooling.window) check(corner + winner, corner + offset);
    }
    return broken;
  }

  // Every lane holds the input, and goes back from a difference of its own.
  std::vector<Border> Linearise(std::span<const float> input,
                                const std::vector<Difference>& all) const {
    Pass pass(chain_);
    pass.Forward({&input, 1}, all.empty() ? 0 : all.back().buffer);
    std::vector<Border> borders(all.size(), {0, Values(input.size())});
    for (size_t first = 0; first < all.size(); first += lanes_) {
      const size_t count = std::min<size_t>(lanes_, all.size() - first);
      const size_t top = all[first + count - 1].buffer;
      std::fill_n(pass.slopes(top), pass.floats(top), 0);
      for (size_t buffer = top;; pass.StepBack(buffer--)) {
        for (size_t lane = 0; lane < count; ++lane) {
          const Difference& one = all[first + lane];
          for (const auto& [place, sign] : {std::pair(one.more, 1), {one.less, -1}}) {
            if (one.buffer != buffer || place == kNone) continue;
            pass.slopes(buffer)[place + lane] += sign;
            borders[first + lane].value += sign * pass.values(buffer)[place];
          }
        }
        if (buffer == 0) break;
      }
      Matrix gradients(count, input.size());
      pass.ReadGradients(gradients.data, count);
      for (size_t lane = 0; lane < count; ++lane)
        std::ranges::copy(gradients[lane], borders[first + lane].slopes.begin());
    }
    return borders;
  }

  const Chain& chain_;
  int lanes_;
};

}  // namespace

std::unique_ptr<Piecewise> PiecesOf(const Chain& chain) {
  const auto rounds = [](const Chain::Step& step) { return step.clamping.step != 0; };
  if (std::ranges::any_of(chain.steps, rounds) ||
      std::ranges::count(chain.steps, Kind::kClamp, &Chain::Step::kind) == 0)
    return nullptr;
  return std::make_unique<ChainPieces>(chain);
}

}  // namespace dxp::inline engines
