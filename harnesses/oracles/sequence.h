// One model's class scores at each position of a sequence.

#pragma once

#include <algorithm>
#include <cmath>

#include "harnesses/models/api/engine.h"
#include "harnesses/oracles/oracle.h"

namespace dxp::inline oracles {

class Sequence {
 public:
  struct Step {
    size_t position = 0;
    int best = 0;
    int second = 0;
  };

  Sequence(std::span<const float> scores, const Positions& layout)
      : scores_(scores), layout_(layout) {
    for (size_t position = 0; position < scores.size() / layout.width; ++position) {
      const auto row = scores.subspan(position * layout.width, layout.width);
      if (std::ranges::all_of(row, [](float score) { return score == 0; })) continue;
      const auto best = static_cast<int>(std::ranges::max_element(row) - row.begin());
      steps_.push_back({position, best, row.size() > 1 ? RivalOf({.index = best}, row) : 0});
    }
  }

  // Positions that are all zero are padding, and are left out.
  const std::vector<Step>& steps() const { return steps_; }

  size_t Place(size_t position, int label) const { return (position * layout_.width) + label; }

  // A log-probability, up to a constant for each position.
  float Score(size_t position, int label) const {
    const float score = scores_[Place(position, label)];
    return layout_.probabilities ? std::log(std::max(score, 1e-30F)) : score;
  }

  // By how much the best class leads this one.
  float Lead(const Step& step, int rival) const {
    return Score(step.position, step.best) - Score(step.position, rival);
  }

 private:
  std::span<const float> scores_;
  const Positions& layout_;
  std::vector<Step> steps_;
};

inline std::vector<Sequence> SequencesOf(const Matrix& scores, const Positions& layout) {
  std::vector<Sequence> sequences;
  sequences.reserve(scores.rows());
  for (size_t model = 0; model < scores.rows(); ++model)
    sequences.emplace_back(scores[model], layout);
  return sequences;
}

}  // namespace dxp::inline oracles
