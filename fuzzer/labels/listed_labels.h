#pragma once

// The files and folders that -labels names, matched to seeds by name or else by order.

#include "fuzzer/labels/label_list.h"
#include "fuzzer/labels/seed_names.h"

namespace dxp {

// What a seed is labelled, and where.
struct LabelWord {
  std::string word;
  std::string place;
};

class ListedLabels {
 public:
  ListedLabels() = default;

  // `seeds` are the names of the samples' roots. Throws an InputError.
  ListedLabels(const Options& options, const Harness& harness, const std::vector<Sample>& samples,
               const Cells& seeds, const Messages& messages);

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

}  // namespace dxp
