// The inputs that searches start from: root seeds, and the mutants that were kept for each.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "corpus/base/input.h"
#include "corpus/base/random.h"
#include "corpus/spill_file.h"
#include "corpus/store.h"

namespace dxp::inline corpus {

struct Entry {
  InputPtr input;
  Path file;
  size_t bytes = 0;
  size_t features = 0;  // How many it was the first to reach.
  bool native = false;  // Whether it was kept for the present models and criteria.
};

struct Seed {
  RootRef root;
  int label = 0;
  float distance = 0;  // How far from a finding the seed, or its best mutant, has been.
  int searches = 0;
  int findings = 0;
  bool carried = false;  // Whether it is known only from the origins of its entries.
  std::vector<Entry> entries;
  std::vector<float> outputs;  // What an oracle without classes remembers of the root.

  // How much another search is worth: more near the boundary, less with each search and finding.
  float Energy() const {
    return 1 / ((1 + std::max(0.0F, distance)) * (1 + searches) * (1 + findings));
  }
};

struct Parent {
  size_t seed = 0;
  InputPtr entry;  // Null for the root itself.
};

struct CorpusLimits {
  size_t entries_per_seed = 16;
  size_t bytes = size_t{256} << 20;
};

class Corpus {
 public:
  // Without a store, entries are kept in memory only.
  Corpus(Space space, CorpusLimits limits, std::optional<Store> store)
      : space_(std::move(space)), limits_(limits), store_(std::move(store)) {}

  std::vector<Seed>& seeds() { return seeds_; }
  const std::vector<Seed>& seeds() const { return seeds_; }
  size_t entries() const { return entries_; }
  size_t bytes() const { return bytes_; }
  const std::optional<Store>& store() const { return store_; }

  // Leaves all other seeds to other processes. With none, all are searched.
  void Divide(std::vector<size_t> own) { own_ = std::move(own); }
  std::vector<size_t> Searched() const;

  // Takes in an entry that is on disk already.
  void Adopt(size_t seed, Entry entry);

  // Writes a mutant that reached new features. At a limit it replaces the entry of its seed that
  // reached the fewest, if it reached more, and is dropped otherwise. Returns whether it was kept.
  bool Keep(size_t seed, InputPtr input, size_t features);

  bool MayRetire(const Entry& entry) const { return !store_ || store_->Owns(entry.file); }

  // Removes an entry that may be retired, with its file.
  void Retire(size_t seed, size_t entry);

  // Drops the entries whose files another process has removed.
  void Forget(const std::function<bool(const Entry&)>& gone);

  // The last few mutants that reached anything new, kept or not; the newest first.
  const std::deque<Parent>& newest() const { return newest_; }

  // Favours seeds of high energy; then takes the root or one of its entries. There must be a seed.
  Parent Pick(Rng& rng) const;

 private:
  void Drop(size_t seed, size_t entry);

  Space space_;
  CorpusLimits limits_;
  std::optional<Store> store_;
  std::vector<Seed> seeds_;
  std::vector<size_t> own_;
  std::deque<Parent> newest_;
  size_t entries_ = 0;
  size_t bytes_ = 0;
};

}  // namespace dxp::inline corpus
