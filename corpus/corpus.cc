#include "corpus/corpus.h"

#include <algorithm>

#include "corpus/formats/formats.h"

namespace dxp::inline corpus {

void Corpus::Adopt(size_t seed, Entry entry) {
  ++entries_;
  bytes_ += entry.bytes;
  seeds_[seed].entries.push_back(std::move(entry));
}

bool Corpus::Keep(size_t seed, InputPtr input, size_t features) {
  constexpr size_t kNewest = 5;
  newest_.push_front({seed, input});
  if (newest_.size() > kNewest) newest_.pop_back();

  std::vector<Entry>& entries = seeds_[seed].entries;
  std::optional<size_t> weakest;
  for (size_t i = 0; i < entries.size(); ++i) {
    const size_t to_beat = weakest ? entries[*weakest].features : features;
    if (entries[i].features < to_beat && MayRetire(entries[i])) weakest = i;
  }
  const bool crowded = entries.size() >= limits_.entries_per_seed;
  if (crowded && !weakest) return false;

  const std::string bytes = Encode(*input, space_);
  const bool replaces = crowded || bytes_ + bytes.size() > limits_.bytes;
  if (replaces && (!weakest || bytes_ - entries[*weakest].bytes + bytes.size() > limits_.bytes)) {
    return false;
  }
  Path file = FileName(bytes, space_);
  if (store_) file = store_->Add(file, bytes);
  if (std::ranges::find(entries, file, &Entry::file) != entries.end()) return false;
  Adopt(seed, {std::move(input), std::move(file), bytes.size(), features, /*native=*/true});
  if (replaces) Retire(seed, *weakest);
  return true;
}

void Corpus::Drop(size_t seed, size_t entry) {
  std::vector<Entry>& entries = seeds_[seed].entries;
  --entries_;
  bytes_ -= entries[entry].bytes;
  entries.erase(entries.begin() + entry);
}

void Corpus::Retire(size_t seed, size_t entry) {
  if (store_) store_->Retire(seeds_[seed].entries[entry].file);
  Drop(seed, entry);
}

void Corpus::Forget(const std::function<bool(const Entry&)>& gone) {
  for (size_t seed = 0; seed < seeds_.size(); ++seed) {
    for (size_t entry = seeds_[seed].entries.size(); entry-- > 0;) {
      if (gone(seeds_[seed].entries[entry])) Drop(seed, entry);
    }
  }
}

std::vector<size_t> Corpus::Searched() const {
  if (!own_.empty()) return own_;
  std::vector<size_t> all(seeds_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// A tournament needs no table of weights, which would change with every search.
Parent Corpus::Pick(Rng& rng) const {
  constexpr int kRivals = 2;
  const auto any = [&] {
    return own_.empty() ? rng.Below(seeds_.size()) : own_[rng.Below(own_.size())];
  };
  size_t best = any();
  for (int i = 0; i < kRivals; ++i) {
    const size_t rival = any();
    if (seeds_[rival].Energy() > seeds_[best].Energy()) best = rival;
  }
  const std::vector<Entry>& entries = seeds_[best].entries;
  if (entries.empty() || rng.Chance(0.3F)) return {best, nullptr};
  return {best, entries[rng.Below(entries.size())].input};
}

}  // namespace dxp::inline corpus
