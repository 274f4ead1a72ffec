// The true labels of seeds, from where -labels says.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "fuzzer/analysis/label_list.h"
#include "fuzzer/analysis/seed_names.h"

namespace dxp::analysis {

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

// What a seed is labelled, and where.
struct LabelWord {
  std::string word;
  std::string place;
};

// The files and folders that -labels names, matched to seeds by name or else by order.
class ListedLabels {
 public:
  ListedLabels() = default;

  // `seeds` are the names of the samples' roots. Throws an InputError.
  ListedLabels(const config::SeedConfig& config, const Harness& harness,
               const std::vector<Sample>& samples, const Cells& seeds, const Messages& messages);

  const std::vector<LabelWord>& all() const { return entries_; }
  std::vector<LabelWord> Of(const std::string& seed) const;

 private:
  void AddInOrder(const std::vector<LabelList>& lists, const std::vector<SeedList>& seeds,
                  const Messages& messages);

  std::vector<LabelWord> entries_;
  NameIndex names_;  // Of places in entries_.
  // If the seeds are not at hand: the one file of labels, and the data set whose rows it follows.
  std::string file_;
  std::string rows_for_;
};

// A label is found from the seed's name, which
// every artifact carries, or from its row in the seeds' table.
// Immutable, so it may be used from several threads. The harness must outlive it.
class TrueLabels {
 public:
  // `samples` are those loaded with the harness: seeds, or any artifacts. Throws an InputError if
  // the labels do not fit them or the models' classes.
  TrueLabels(const config::SeedConfig& config, const Harness& harness,
             const std::vector<Sample>& samples, const Messages& messages);

  // Whether -labels was not given.
  bool empty() const { return source_ == Source::kNone; }

  // Nothing if the seed has no label. Throws an InputError if it has an unknown one, or two.
  std::optional<int> Of(const Root& root) const;

  // The same as a function, which is empty without -labels. This object must outlive it.
  std::function<std::optional<int>(const Root&)> AsFunction() const {
    if (empty()) return {};
    return [this](const Root& root) { return Of(root); };
  }

 private:
  enum class Source { kNone, kLists, kFolders, kColumn };

  std::vector<LabelWord> WordsOf(const Root& root) const;

  // The root's own cells in the column. A root from a stored file has none.
  Cells CellsOf(const Root& root) const;

  // Fills cells_ from the seeds that the config names. Returns whether there are any.
  bool ReadColumn(const config::SeedConfig& config);

  const Harness& harness_;
  Source source_ = Source::kNone;
  std::string column_;
  std::unordered_map<uint64_t, std::string> cells_;  // In that column, by the seed's hash.
  ListedLabels listed_;
  ClassWords classes_;
};

}  // namespace dxp::analysis
