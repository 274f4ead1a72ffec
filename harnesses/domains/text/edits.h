// Small changes to a text that keep its meaning.

#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "corpus/base/files.h"
#include "corpus/base/input.h"

namespace dxp::inline domains {

// A text's Values are its code points.
Values ValuesOfText(std::string_view utf8);
std::string TextOf(std::span<const float> values);

// Puts `with` in the place of a word or two, a mark or a space of the seed.
struct Edit {
  int start = 0;
  int length = 0;
  Values with;

  bool operator==(const Edit&) const = default;
  bool Touches(const Edit& other) const {
    return start < other.start + other.length && other.start < start + length;
  }
};

// For each word in lower case, those that may take its place.
using Synonyms = std::map<std::string, std::vector<std::string>>;

// A line holds words that mean the same, with commas, semicolons, tabs or bars between them. Throws
// an InputError.
Synonyms ReadSynonyms(const Path& file);

struct Lexicon {
  Synonyms synonyms;
  std::unordered_set<std::string>
      words;  // In lower case. A typo that gives one would change the meaning.
};

// Every typo, change of case, punctuation or spacing, and synonym.
std::vector<Edit> PossibleEdits(const Values& seed, const Lexicon& lexicon);

// The edits must not touch each other.
Values Edited(const Values& seed, std::vector<Edit> edits);

// A rule's parameters: for each edit its start, its length, the length of `with`, and `with`.
std::vector<int> ParametersOf(const std::vector<Edit>& edits);
// Nothing if they are no edits of this seed.
std::optional<std::vector<Edit>> EditsOf(const std::vector<int>& parameters, const Values& seed);

// An input as stretches of its seed, each with what stands in its place.
struct Passage {
  std::string before;
  std::string after;
};
std::vector<Passage> PassagesOf(const Input& input);

// "The staff were [friendly → freindly]."
std::string MarkEdits(const Input& input);

}  // namespace dxp::inline domains
