#pragma once

// The files of rows of a table, sets of features, named arrays, texts and sounds. Unlike an image
// or an array, such a file can be read only with facts about the models at hand.

#include "corpus/base/files.h"
#include "corpus/base/input.h"

namespace dxp::inline formats {

struct Record {
  Input input;  // Without an origin in the file, it is its own root.
  bool has_origin = false;
};

// Immutable, so it may be used from several threads.
class Codec {
 public:
  virtual ~Codec() = default;

  // The first `most` inputs of a file. A root is called `name`, with `#row` if the file has
  // several. Throws an InputError that names the file.
  virtual std::vector<Record> Decode(std::string_view bytes, const Path& file,
                                     const std::string& name, size_t most) const = 0;

  // An ordinary file that holds the input exactly, with the origin inside.
  virtual std::string Encode(const Input& input) const = 0;

  // With its dot.
  virtual std::string extension() const = 0;

  // How an input differs from its root, each as "name: before → after".
  virtual std::vector<std::string> Changes(const Input& input) const = 0;
  // The row that Space::fields describes. It differs from the values only for a text.
  virtual Values Expand(std::span<const float> values) const {
    return {values.begin(), values.end()};
  }
};

}  // namespace dxp::inline formats
