#pragma once

// What a merge has measured, so that it can go on after a kill, and need not hold the features of
// all inputs in memory. It is a text file:
//
//     dxp-fuzz merge 1 KEY        a hash of the models, the settings and the files to merge
//     ["HASH", ...]               the files that the target held at the start
//     e 7 0 HASH SEED 1 FEATURES  an input: its kind, file, row, hashes, and whether it is usable
//     = 8 0 CHECK                 the next file and row, and a hash of the lines since the last =
//
// The first two lines are written at once. Whatever follows the last = that is right is cut off.

#include <fstream>

#include "corpus/base/files.h"
#include "coverage/bitmap.h"

namespace dxp::analysis {

struct MergePlace {
  size_t source = 0;
  size_t row = 0;
};

struct MergeItem {
  enum class Kind : char { kSeed = 's', kEntry = 'e', kCarriedSeed = 'c' };

  Kind kind = Kind::kSeed;
  MergePlace place;
  uint64_t hash = 0;  // Its InputHash.
  uint64_t seed = 0;
  // For a seed, that the models agree on it. For an entry, that it is within the budget.
  bool usable = true;
  size_t offset = 0;  // Of its features in the journal.
};

class MergeJournal {
 public:
  // Throws an InputError if the file is not a journal, or is from a later version.
  static void CheckFile(const Path& file);

  // `kept` has the fingerprints of the target's files. The journal in `file` is taken up if it has
  // this key, and the files that it began with are still among those. Otherwise one begins.
  MergeJournal(Path file, const std::string& key, std::vector<std::string> kept);

  // The hashes of those that it began with.
  const std::vector<std::string>& kept() const { return kept_; }
  const std::vector<MergeItem>& items() const { return items_; }
  MergePlace next() const { return next_; }

  // Adds an input, which lasts once Commit has followed.
  void Add(MergeItem item, std::vector<Feature> features);
  void Commit(MergePlace next);

  // Sorted.
  std::vector<Feature> FeaturesOf(const MergeItem& item);

 private:
  bool Resume(const std::string& title);

  Path file_;
  std::vector<std::string> kept_;
  std::vector<MergeItem> items_;
  MergePlace next_;
  size_t size_ = 0;
  std::string pending_;
  std::ifstream reader_;
};

}  // namespace dxp::analysis
