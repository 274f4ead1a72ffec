#pragma once

// The true labels of seeds, from where -labels says. A label is found from the seed's name or its
// row's cells, which every artifact carries, so the seeds themselves need not be at hand.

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

  const Harness& harness_;
  Source source_ = Source::kNone;
  std::string column_;
  ListedLabels listed_;
  ClassWords classes_;
};

}  // namespace dxp
