#include "corpus/corpus.h"

#include <algorithm>

#include "corpus/formats/formats.h"

namespace dxp {

void Corpus::Adopt(size_t seed, Entry entry) {
  ++entries_;
  bytes_ += entry.bytes;
  seeds_[seed].entries.push_back(std::move(entry));
}

bool Corpus::Keep(size_t seed, InputPtr input, size_t features) {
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
  Adopt(seed, {std::move(input), std::move(file), bytes.size(), features});
  if (replaces) {
    if (store_) store_->Retire(entries[*weakest].file);
    --entries_;
    bytes_ -= entries[*weakest].bytes;
    entries.erase(entries.begin() + *weakest);
  }
  return true;
}

// A tournament needs no table of weights, which would change with every search.
Parent Corpus::Pick(Rng& rng) const {
  constexpr int kRivals = 2;
  size_t best = rng.Below(seeds_.size());
  for (int i = 0; i < kRivals; ++i) {
    const size_t rival = rng.Below(seeds_.size());
    if (seeds_[rival].Energy() > seeds_[best].Energy()) best = rival;
  }
  const std::vector<Entry>& entries = seeds_[best].entries;
  if (entries.empty() || rng.Chance(0.3F)) return {best, nullptr};
  return {best, entries[rng.Below(entries.size())].input};
}

}  // namespace dxp
