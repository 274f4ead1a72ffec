// Tells from what the models take which arrays of a file hold inputs, and how each divides.
#pragma once

#include "corpus/formats/formats.h"
#include "harnesses/seeds/sample.h"

namespace dxp {

// One way to read an array.
struct Reading {
  InputKind kind;
  Shape shape;
  bool rows;
  bool planar = false;  // An image stored channels first.
};

// The likeliest reading that all models take, or else the likeliest of all. Nothing for a scalar.
std::optional<Reading> ReadingOf(const Block& block, bool data_set,
                                 const std::vector<Consumer>& consumers);

struct Division {
  const Block* block;
  Reading reading;

  int64_t count() const { return reading.rows ? block->array.shape[0] : 1; }
};

struct DividedArrays {
  std::vector<Division> inputs;
  // Arrays of an archive that would suit the models, but describe the inputs: a mean, the labels.
  std::vector<std::string> left_out;
  std::optional<Reading> unsuited;  // Of the first array that does not suit them.
};

// `decoded` must outlive the result.
DividedArrays DivideArrays(const Decoded& decoded, bool data_set,
                           const std::vector<Consumer>& consumers);

}  // namespace dxp
