// What a file's operators say about its input and outputs. An outline holds only which operator
// feeds which, so it can be made of any format, and of a model that our graph cannot run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harnesses/models/api/spec.h"

namespace dxp::inline graph {

struct Outline {
  struct Step {
    std::string op;           // As the format spells it: "QLinearAdd", "aten::softmax".
    std::vector<int> inputs;  // Values by any numbering; -1 where one is left out.
    std::vector<int> outputs;
  };

  std::vector<Step> steps;        // Each comes after those that feed it.
  std::map<int, double> scalars;  // The constants that are one number.
  std::map<int, int64_t> tables;  // The constants that are matrices, with their rows.
  int input = -1;                 // The one that a port describes.
  std::vector<int> others;        // The other inputs that are not fixed.
};

// Sets the port's scale and zero point if it is an integer that the model dequantises, and
// `token_ids` and `vocabulary` if it is one that indexes a table.
void ReadInputUse(const Outline& outline, Port& port);

// How an output is made, behind the operators that only move, cast or round its values.
struct Ending {
  enum class Kind {
    kUnknown,    // There is no outline.
    kOther,      // Nothing in the model squashes values into 0..1.
    kMaySquash,  // Something does, but not as the last step.
    kLinear,     // A dense layer, a convolution or a log-softmax.
    kSoftmax,    // Or a classifier that gives probabilities.
    kSigmoid,    // Each value by itself.
    kQuantity,   // A regressor, a normalisation or a tanh.
    kRanking,    // The best few, in order.
  };

  Kind kind = Kind::kUnknown;
  bool quantised = false;      // Whether the model computes in integers anywhere.
  std::optional<double> step;  // Of the output's own quantisation.
  bool selects = false;        // Whether the input's values choose its rows, as in NMS.
  double least_score = 0;      // What such a row needs, if the model says.
};

Ending ReadEnding(const Outline& outline, int output);

}  // namespace dxp::inline graph
