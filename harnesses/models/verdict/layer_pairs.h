// Pairs the layers of two graphs by their weights. Names play no part, and neither do the values
// that reach a layer, which an earlier fault may have ruined.
#pragma once

#include "harnesses/models/verdict/pass.h"

namespace dxp::verdict {

struct Subjects {
  Subject reference;
  Subject twin;
};

// Two values that hold the same numbers in the same order.
struct Link {
  ValueId reference = kNoValue;
  ValueId twin = kNoValue;
  int64_t channels = 1;
  int64_t positions = 1;  // How many values in a row belong to one channel.
  // For each channel, where the twin's values are a multiple of the reference's, as after
  // cross-layer equalisation. Else it is undefined.
  at::Tensor gain;
  std::string output;    // The reference's name for it, if it is an output of a detector.
  bool selects = false;  // Whether the values choose how many there are, as after NMS.

  // As rows x channels x positions.
  at::Tensor ByChannel(const at::Tensor& values) const {
    // An input of another size than the seed has other positions.
    if (positions > 1 && values.dim() > 2 && values.size(1) == channels) return values.flatten(2);
    if (values.numel() % (channels * positions) != 0) return values.reshape({1, channels, -1});
    return values.reshape({-1, channels, positions});
  }

  // Between the two models' shapes and units, for any number of inputs.
  at::Tensor ToReference(const Subjects& subjects, const at::Tensor& values) const;
  Bounded ToTwin(const Subjects& subjects, const Bounded& values) const;
};

// A convolution or dense node with constant weights in each graph, together with the biases, scales
// and normalisations around it. From `start` to `end`, both are affine.
struct LayerPair {
  const Node* in_reference = nullptr;
  const Node* in_twin = nullptr;
  Link start;
  Link end;
  at::Tensor correction;  // Of each neuron's bias, if the quantiser made one.

  // Gives the twin's result for an operand in the twin's terms, and then the reference's.
  Bounded RunTwin(const Subjects& subjects, const at::Tensor& operand, Arithmetic arithmetic) const;
  Bounded RunReference(const Subjects& subjects, const at::Tensor& operand,
                       Arithmetic arithmetic) const;
};

// The weights of a convolution or dense node, or kNoValue if it has none or is recurrent.
ValueId WeightsOf(const Subject& subject, const Node& node);

// Those weights with a row for each neuron.
Bounded WeightsByNeuron(const Subject& subject, const Node& node);

struct Pairing {
  // For each pair of nodes, in the twin's order: the ways to draw a layer around them, the
  // likeliest first. Converters move biases, scales and padding between nodes.
  std::vector<std::vector<LayerPair>> choices;
  size_t most_layers = 0;  // In either graph.
};

Pairing PairLayers(const Subjects& subjects);

}  // namespace dxp::verdict
