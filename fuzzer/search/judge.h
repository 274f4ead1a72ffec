#pragma once

// Running batches of inputs that exist already: seeds, and the entries of a corpus.

#include "fuzzer/search/campaign.h"
#include "fuzzer/search/examine.h"

namespace dxp {

struct Judged {
  Examined examined;
  std::map<size_t, Confirmed> doubtful;  // By row: the runtimes' word where the models differ.
};

Examined RunRoots(const Campaign& campaign, std::span<const RootRef> roots, Taps taps);
Examined RunEntries(const Campaign& campaign, std::span<const Entry> entries);

Judged JudgeRoots(const Campaign& campaign, std::span<const RootRef> roots);

// Their seeds must be in the corpus.
Judged JudgeEntries(const Campaign& campaign, std::span<const Entry> entries);

// The bytes that the seeds may take in memory.
size_t SeedMemory(const Options& options);

}  // namespace dxp
