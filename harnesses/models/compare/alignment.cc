#include "harnesses/models/compare/alignment.h"

#include <ATen/ATen.h>

#include <numbers>
#include <ranges>

namespace dxp::inline compare {
namespace {

using Pairs = std::vector<std::pair<int64_t, int64_t>>;

// The pairs, rising on both sides, with the largest sum of worth. A pair needs a worth above 0.
Pairs BestPairs(int64_t rows, int64_t columns,
                const std::function<float(int64_t, int64_t)>& worth) {
  Matrix best(rows + 1, columns + 1);
  for (int64_t row = rows; row-- > 0;) {
    for (int64_t column = columns; column-- > 0;) {
      best[row][column] = std::max({best[row + 1][column], best[row][column + 1],
                                    best[row + 1][column + 1] + worth(row, column)});
    }
  }
  Pairs pairs;
  for (int64_t row = 0, column = 0; row < rows && column < columns;) {
    if (best[row][column] == best[row + 1][column]) {
      ++row;
    } else if (best[row][column] == best[row][column + 1]) {
      ++column;
    } else {
      pairs.emplace_back(row++, column++);
    }
  }
  return pairs;
}

// Each segment's values on the seeds, as neurons x (seeds and positions).
struct Signatures {
  Signatures(const Side& side, std::span<const Values> seeds) {
    std::vector<LazyRun> runs;
    std::vector<at::Tensor> rows;
    for (const Values& seed : seeds) {
      const at::Tensor row = at::tensor(runs.emplace_back(side.model, seed).Scores());
      rows.push_back(side.model.info().outputs == OutputKind::kRaw ? row : row - row.mean());
    }
    scores = at::cat(rows);
    for (const Segment& segment : side.segments) {
      std::vector<at::Tensor> exits;
      std::vector<at::Tensor> sums;
      for (LazyRun& run : runs) {
        exits.push_back(run.Exit(segment));
        const at::Tensor before = run.Get(segment.before.value).to(at::kCPU, at::kFloat);
        sums.push_back(
            before.movedim(segment.before.channel_axis, 0).reshape({segment.neurons(), -1}));
      }
      exit.push_back(at::cat(exits, 1).nan_to_num(0, 0, 0));
      drive.push_back(at::cat(sums, 1).nan_to_num(0, 0, 0));
    }
  }

  std::vector<at::Tensor> exit;
  std::vector<at::Tensor> drive;  // Before the activation, where even a dormant neuron varies.
  at::Tensor scores;
};

// Pruning and widening keep the order of the neurons that stay.
void MatchNeurons(const at::Tensor& reference, const at::Tensor& suspect, Link& link) {
  const at::Tensor a = reference.to(at::kDouble);
  const at::Tensor b = suspect.to(at::kDouble);
  const at::Tensor squares = a.square().sum(1).unsqueeze(1) + b.square().sum(1) + 1e-30;
  const at::Tensor apart = ((squares - (2 * a.mm(b.t()))).clamp_min(0) / squares).sqrt();
  const at::Tensor worth = (2 - apart).to(at::kFloat).contiguous();
  const float* table = worth.data_ptr<float>();
  std::vector<int64_t> in_reference;
  std::vector<int64_t> in_suspect;
  const auto read = [&](int64_t row, int64_t column) { return table[(row * b.size(0)) + column]; };
  for (const auto& [row, column] : BestPairs(a.size(0), b.size(0), read)) {
    in_reference.push_back(row);
    in_suspect.push_back(column);
  }
  link.in_reference = at::tensor(in_reference);
  link.in_suspect = at::tensor(in_suspect);
}

// Whether the neurons of `b` are those of `a`, each scaled, shifted or moved to another place.
bool Restates(const at::Tensor& a, const at::Tensor& b) {
  const auto standard = [](const at::Tensor& values) {
    const at::Tensor centred = values - values.mean(1, /*keepdim=*/true);
    return centred / centred.norm(2, 1, /*keepdim=*/true).clamp_min(1e-20);
  };
  const at::Tensor rows = standard(b);
  const at::Tensor best = rows.mm(standard(a).t()).abs().amax(1);
  return best.sum().item<double>() >= 0.97 * rows.square().sum().item<double>();
}

at::Tensor Carry(const at::Tensor& view, const at::Tensor& from, const at::Tensor& to,
                 int64_t neurons) {
  if (!from.defined()) return view;
  return view.new_zeros({neurons, view.size(1)}).index_copy_(0, to, view.index_select(0, from));
}

}  // namespace

Side::Side(const BoundModel& model, std::span<const float> probe) : model(model) {
  const at::NoGradGuard no_gradients;
  segments = FindSegments(*model.graph(), RunAll(graph(), model.GraphInput(probe)));
  // Once a detector has chosen its boxes, two models need not have as many values.
  const auto choice = std::ranges::find_if(graph().nodes, [](const Node& node) {
    return node.op == "NonMaxSuppression" || node.op == "NonZero" || node.op == "Compress";
  });
  if (!model.info().positions().listed || choice == graph().nodes.end()) return;
  const auto is_behind = [&](const Segment& one) { return one.exit.value >= choice->outputs[0]; };
  segments.erase(std::ranges::find_if(segments, is_behind), segments.end());
}

at::Tensor Link::ToSuspect(const at::Tensor& view) const {
  return Carry(view, in_reference, in_suspect, suspect->neurons());
}

at::Tensor Link::ToReference(const at::Tensor& view) const {
  return Carry(view, in_suspect, in_reference, reference->neurons());
}

double RelativeError(const at::Tensor& a, const at::Tensor& b) {
  const auto length = [](const at::Tensor& values) {
    return values.to(at::kDouble).norm().item<double>();
  };
  const double apart = length(a - b);
  if (!std::isfinite(apart)) return INFINITY;
  return apart == 0 ? 0 : apart * std::numbers::sqrt2 / std::hypot(length(a), length(b));
}

std::vector<Link> Align(const Side& reference, const Side& suspect, std::span<const Values> seeds) {
  const Signatures first(reference, seeds);
  const Signatures second(suspect, seeds);
  const auto worth = [&](int64_t row, int64_t column) -> float {
    const Segment& a = reference.segments[row];
    const Segment& b = suspect.segments[column];
    // Each model packs several inputs in an order of its own.
    if (a.kind == Segment::Kind::kInput && !suspect.model.info().port.inputs.empty()) return -1;
    if (a.kind != b.kind || a.kind == Segment::Kind::kSoftmax || a.positions() != b.positions())
      return -1;
    if (a.neurons() != b.neurons()) return a.kind == Segment::Kind::kInput ? -1 : 0.5F;
    return 3 - RelativeError(first.exit[row], second.exit[column]);
  };
  const Pairs pairs =
      BestPairs(std::ssize(reference.segments), std::ssize(suspect.segments), worth);

  // Where values are far apart and yet lead to nearly the same ones, the models only write one
  // thing in two ways, as after a rescaling of channels. To swap them would break both.
  constexpr double kFarApart = 0.25;
  constexpr double kHealed = 10;
  constexpr double kUndone = 1e-3;
  double least_later = first.scores.numel() == second.scores.numel()
                           ? RelativeError(first.scores, second.scores)
                           : 1;
  std::vector<Link> links;
  for (const auto& [row, column] : std::views::reverse(pairs)) {
    Link link{&reference.segments[row], &suspect.segments[column]};
    if (link.reference->neurons() != link.suspect->neurons())
      MatchNeurons(first.drive[row], second.drive[column], link);
    const double error = RelativeError(link.ToSuspect(first.exit[row]), second.exit[column]);
    // A shortcut or an average thins out a real fault too, but does not undo it.
    if (error > kFarApart && error > kHealed * least_later &&
        (least_later < kUndone || Restates(first.exit[row], second.exit[column]))) {
      continue;
    }
    if (first.exit[row].any().item<bool>()) least_later = std::min(least_later, error);
    links.push_back(std::move(link));
  }
  std::ranges::reverse(links);
  return links;
}

}  // namespace dxp::inline compare
