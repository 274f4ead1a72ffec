#pragma once

// What is bulky about a finding: its pictures, its changed features and its long outputs. A page
// holds as many as fit in a fixed size. Causes take turns, each with its worst finding first.

#include "corpus/base/json.h"
#include "fuzzer/review/review.h"

namespace dxp {

// How many of a model's outputs every finding shows. A detail holds more.
inline constexpr size_t kBriefOutputs = 4;

struct Details {
  // For each case: null if it was left out; else any of `seed` (a place in `seeds`), `change`,
  // `cells`, `outputs`, and `error` if its file could not be read.
  std::vector<Json> cases;
  Json seeds = Json::array();
};

Details ChooseDetails(const Review& review);

// A number with no more digits than the page shows. JSON spells NaN and infinity as null.
double Rounded(double number);

// The first `most` values, rounded.
Json RoundedList(const Values& values, size_t most);

struct CellChange {
  std::string name;
  std::string before;
  std::string after;
};

// Takes "name: before → after" apart. Other text is all name.
CellChange ParseCell(const std::string& text);

}  // namespace dxp
