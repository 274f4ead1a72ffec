#include "harnesses/seeds/arrays.h"

#include <algorithm>

#include "corpus/text.h"

namespace dxp {
namespace {

std::vector<Reading> ReadingsOf(const Block& block, bool data_set, const Consumer& first) {
  const Shape& all = block.array.shape;
  if (all.empty()) return {};
  const Shape row(all.begin() + 1, all.end());
  std::vector<std::pair<Shape, bool>> divisions{{all, false}};
  if (!row.empty()) {
    const bool has_batch =
        first.port.shape.empty() ? data_set || all[0] == 1 : first.port.shape.size() == all.size();
    divisions.emplace(has_batch ? divisions.begin() : divisions.end(), row, true);
  }
  if (block.content == Block::Content::kRows) divisions = {{row, true}};

  std::vector<Reading> readings;
  const bool may_be_images =
      block.array.type == "uint8" && (block.content == Block::Content::kRows ||
                                      first.port.shape.empty() || first.port.shape.size() == 4);
  const auto is_depth = [](int64_t size) { return size == 1 || size == 3; };
  for (const auto& [shape, rows] : divisions) {
    if (!may_be_images) break;
    if (shape.size() == 2) readings.push_back({InputKind::kImage, {shape[0], shape[1], 1}, rows});
    if (shape.size() != 3) continue;
    if (is_depth(shape[2])) {
      readings.push_back({InputKind::kImage, shape, rows});
    } else if (is_depth(shape[0])) {
      readings.push_back({InputKind::kImage, {shape[1], shape[2], shape[0]}, rows, true});
    }
  }
  for (const auto& [shape, rows] : divisions) readings.push_back({InputKind::kTensor, shape, rows});
  return readings;
}

bool Suits(const Reading& reading, const std::vector<Consumer>& consumers) {
  return std::ranges::all_of(
      consumers, [&](const Consumer& one) { return one.Takes(reading.kind, reading.shape); });
}

// "y_test", "x_mean", "Labels", "testY".
bool IsNamedAsNoInput(const Division& division) {
  constexpr std::string_view kOfRows[] = {
      "y",     "label", "target",        "class", "classes", "output",
      "logit", "prob",  "probabilities", "score", "pred",    "prediction"};
  // A batch called "x_std" is more likely standardised than a deviation.
  constexpr std::string_view kOfAll[] = {"mean",   "mu",     "avg",   "median", "std",
                                         "stddev", "stdev",  "sigma", "var",    "variance",
                                         "scale",  "offset", "min",   "max"};
  std::string words;
  unsigned char last = 0;
  for (const unsigned char letter : division.block->member) {
    if (std::isupper(letter) != 0 && std::islower(last) != 0) words += ' ';
    words += std::isalpha(letter) != 0 ? static_cast<char>(letter) : ' ';
    last = letter;
  }
  return std::ranges::any_of(Split(Lower(words), ' '), [&](const std::string& word) {
    const auto is = [&](std::string_view name) {
      return word == name || word == std::string(name) + 's';
    };
    return std::ranges::any_of(kOfRows, is) ||
           (division.count() == 1 && std::ranges::any_of(kOfAll, is));
  });
}

// Does nothing if no array would be left.
template <typename Predicate>
void LeaveOut(DividedArrays& arrays, const Predicate& is_no_input) {
  if (std::ranges::all_of(arrays.inputs, is_no_input)) return;
  for (const Division& division : arrays.inputs) {
    if (is_no_input(division)) arrays.left_out.push_back(division.block->member);
  }
  std::erase_if(arrays.inputs, is_no_input);
}

}  // namespace

std::optional<Reading> ReadingOf(const Block& block, bool data_set,
                                 const std::vector<Consumer>& consumers) {
  const std::vector<Reading> readings = ReadingsOf(block, data_set, consumers[0]);
  if (readings.empty()) return std::nullopt;
  const auto suited =
      std::ranges::find_if(readings, [&](const Reading& one) { return Suits(one, consumers); });
  return suited == readings.end() ? readings[0] : *suited;
}

DividedArrays DivideArrays(const Decoded& decoded, bool data_set,
                           const std::vector<Consumer>& consumers) {
  DividedArrays arrays;
  for (const Block& block : decoded.blocks) {
    if (block.array.values.empty()) continue;
    const bool image = block.content == Block::Content::kImage;
    if (image || decoded.origin) {
      arrays.inputs.push_back(
          {&block, {image ? InputKind::kImage : InputKind::kTensor, block.array.shape, false}});
      continue;
    }
    const std::optional<Reading> reading = ReadingOf(block, data_set, consumers);
    if (!reading) continue;
    // Images of another size may still be scaled to fit.
    if (decoded.blocks.size() == 1 || Suits(*reading, consumers)) {
      arrays.inputs.push_back({&block, *reading});
    } else if (!arrays.unsuited) {
      arrays.unsuited = reading;
    }
  }
  // The inputs are the array that does not suit, and the user must hear of that.
  if (arrays.unsuited && std::ranges::all_of(arrays.inputs, IsNamedAsNoInput))
    arrays.inputs.clear();
  LeaveOut(arrays, IsNamedAsNoInput);
  LeaveOut(arrays, [](const Division& division) { return division.count() == 1; });
  return arrays;
}

}  // namespace dxp
