#pragma once

// The true labels of seeds, from where -labels says. A label is found from the seed's name, which
// every artifact carries, or from its row in the seeds' table.

#include "fuzzer/labels/class_words.h"
#include "fuzzer/labels/listed_labels.h"

namespace dxp {

// Immutable, so it may be used from several threads. The harness must outlive it.
class TrueLabels {
 public:
  // `samples` are those loaded with the harness: seeds, or any artifacts. Throws an InputError if
  // the labels do not fit them or the models' classes.
  TrueLabels(const Options& options, const Harness& harness, const std::vector<Sample>& samples,
             const Messages& messages);

  // Whether -labels was not given.
  bool empty() const { return source_ == Source::kNone; }

  // Nothing if the seed has no label. Throws an InputError if it has an unknown one, or two.
  std::optional<int> Of(const Root& root) const;

 private:
  enum class Source { kNone, kLists, kFolders, kColumn };

  std::vector<LabelWord> WordsOf(const Root& root) const;

  // The root's own cells in the column. A root from a stored file has none.
  Cells CellsOf(const Root& root) const;

  // Fills cells_ from the seeds that the options name. Returns whether there are any.
  bool ReadColumn(const Options& options);

  const Harness& harness_;
  Source source_ = Source::kNone;
  std::string column_;
  std::unordered_map<uint64_t, std::string> cells_;  // In that column, by the seed's hash.
  ListedLabels listed_;
  ClassWords classes_;
};

}  // namespace dxp
