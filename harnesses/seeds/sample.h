#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/formats/formats.h"
#include "corpus/spill_file.h"
#include "harnesses/models/api/spec.h"

namespace dxp::inline seeds {

// A model as far as seeds are concerned.
struct Consumer {
  ModelSpec spec;
  Port port;

  bool Takes(InputKind kind, const Shape& shape) const;
};

// One input as its file holds it.
struct Sample {
  InputKind kind = InputKind::kImage;
  Shape shape;
  bool whole = true;
  Values values;
  std::string name;  // What it is called as a root.
  Path file;
  size_t bytes = 0;
  std::optional<Origin> origin;
  RootPtr root;                  // The sample itself, if a codec has made a root of it.
  std::vector<RootRef> spilled;  // The seeds that follow it, if they exceed SeedSources::memory.
};

// A file that can be read, but does not suit the models.
class Mismatch : public InputError {
 public:
  using InputError::InputError;
};

[[noreturn]] void ThrowMismatch(const Sample& sample, const Consumer& consumer);

struct SampleSource {
  Path file;
  std::string name;
  bool data_set = false;  // Whether the user named it as one, where the shape leaves doubt.
};

// Hands the first `most` inputs of a file to `take`, those of a large one a part at a time, with
// the share of the file that is done. How an array divides into inputs is told from what the models
// take. With a `most` of 0 only an input with an origin is wanted, and any other may be left out.
using TakeSamples = std::function<void(std::vector<Sample>, double)>;
void ReadSamples(const SampleSource& source, const std::vector<Consumer>& consumers, size_t most,
                 const Messages& messages, const TakeSamples& take);

// Tells from what the models take which arrays of a file hold inputs, and how each divides.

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

}  // namespace dxp::inline seeds
