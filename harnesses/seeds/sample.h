#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corpus/error.h"
#include "corpus/files.h"
#include "corpus/shelf.h"
#include "harnesses/models/spec.h"

namespace dxp {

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
  std::vector<RootRef> shelved;  // The seeds that follow it, if they exceed SeedSources::memory.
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

}  // namespace dxp
