#pragma once

// Which of the models' classes a label's word means.

#include <optional>
#include <set>
#include <unordered_map>

#include "corpus/base/error.h"
#include "corpus/formats/csv.h"

namespace dxp {

class ClassWords {
 public:
  ClassWords() = default;

  // `names` are the classes' names, if they have any. `words` are all that the labels use: where
  // only they can tell what is meant, `messages` hears what was inferred.
  ClassWords(int classes, Cells names, const std::set<std::string>& words,
             const Messages& messages);

  // Nothing for a missing label. Throws an InputError that starts with `place` for an unknown one.
  std::optional<int> Read(const std::string& word, const std::string& place) const;

 private:
  void Learn(Cells names);
  std::optional<int> Find(const std::string& word) const;

  int classes_ = 0;
  Cells names_;
  std::unordered_map<std::string, std::set<int>> exact_;
  std::unordered_map<std::string, std::set<int>> loose_;
};

}  // namespace dxp
