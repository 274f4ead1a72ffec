#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace dxp::inline formats {
class Codec;
}

namespace dxp::inline base {

// One input in the user's units. An image is stored row by row, with its channels interleaved.
using Values = std::vector<float>;
using Shape = std::vector<int64_t>;

inline int64_t Volume(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

enum class InputKind {
  kImage,
  kTensor,
  kTable,   // To a model, a tensor of one dimension.
  kSet,     // Likewise, of zeros and ones; but its Values are the sorted places of the ones.
  kArrays,  // One for each input of a model, packed as `fields` says.
  kText,    // Its Values are code points, which the codec turns into such arrays.
  kSound,   // Its Values are 16-bit samples.
};

// A named array within a row. A row begins with the sizes that its fields leave open, in their
// order, and then holds each field's values.
struct Field {
  std::string name;
  Shape shape;                   // For one input, with the batch axis if any; -1 where it varies.
  std::string type = "float32";  // NumPy's name, or "string".
  // What a model's encoder knows. A string is held one-hot, and as all zeros if it is none of them.
  std::vector<std::string> categories;
  bool token_ids = false;  // Whether the model looks the values up in a table.

  bool is_string() const { return type == "string"; }
  int64_t depth() const { return is_string() ? std::ssize(categories) : 1; }
};

// Where a field lies in one row.
struct FieldPlace {
  Shape shape;
  int64_t first = 0;
  int64_t size = 0;
};

// How many sizes a row begins with.
int64_t CountOpenSizes(const std::vector<Field>& fields);
// `row` need hold only those sizes.
std::vector<FieldPlace> PlacesOf(const std::vector<Field>& fields, std::span<const float> row);

// What all inputs of a campaign have in common.
struct Space {
  InputKind kind = InputKind::kImage;
  Shape shape;  // For an image: height, width, channels.
  float low = 0;
  float high = 255;
  bool whole = true;                   // Whether values are whole numbers.
  std::shared_ptr<const Codec> codec;  // For all but images and tensors.
  std::vector<Field> fields;           // If the inputs are bound to a model's by name.
  bool varies = false;                 // Whether they differ in size. `shape` is then a usual one.
  int rate = 0;                        // Of a sound, in samples a second.

  int64_t size() const { return Volume(shape); }
  // Whether each value has a name, as in a table or a set.
  bool has_features() const { return kind == InputKind::kTable || kind == InputKind::kSet; }
};

// "1x28x28", with "N" for a dimension that is not fixed.
std::string Describe(const Shape& shape);

// "640x480 RGB", or "a 49x40 tensor".
std::string Describe(InputKind kind, const Shape& shape);

}  // namespace dxp::inline base
