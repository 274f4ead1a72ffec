#pragma once

// Trades changes that do little for a finding against those that do much. It descends on the L1
// distance, while a price for each model keeps that model on its label.

#include <optional>
#include <vector>

#include "harnesses/finding.h"

namespace dxp {

class Trader {
 public:
  // Only parameters that `start` has changed move, and none further than its largest change.
  Trader(const Harness& harness, const Region& region, const Finding& finding, Point start);

  // Whether the finding is one of labels, with gradients, on an image or a tensor.
  static bool Suits(const Harness& harness, const Finding& finding);

  // Takes a step, with `progress` from 0 to 1. Returns the point that it left, if the models with
  // gradients gave their labels there.
  std::optional<Point> Step(float progress);

 private:
  struct Party {
    const Model* model;
    int label;
    float least;      // The lead that it must keep.
    float price = 0;  // What a unit of lead is worth in distance.
  };

  void Move(const Point& pull, float stride);

  const Region& region_;
  std::vector<Party> parties_;
  std::vector<size_t> places_;
  Point point_;
  float largest_ = 0;
};

}  // namespace dxp
