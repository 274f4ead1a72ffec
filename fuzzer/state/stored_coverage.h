// What the corpus's hidden folder keeps about coverage. docs/formats.md lists the fields.
#pragma once

#include <optional>

#include "fuzzer/state/workdir.h"
#include "mutators/core/mutator.h"

namespace dxp::state {

// A damaged one gets a warning. It is no loss, since it can be measured again.
std::optional<Profile> LoadRanges(const Workdir& workdir, const ModelInfo& model,
                                  const Messages& messages);

// Without `replace`, the first of the processes that start together stores its ranges, and the
// others find those in `profile` afterwards.
void SaveRanges(const Workdir& workdir, const ModelInfo& model, bool replace, Profile& profile);

// The files CORPUS/.dxp/progress-KEY.json. docs/formats.md lists the fields.

struct StoredProgress {
  // Who added an entry: the user, a campaign with other models or settings, or one with the same.
  enum class Source { kUser, kCampaign, kNative };
  struct Entry {
    std::string name;  // Relative to the corpus folder.
    size_t features = 0;
    Source source = Source::kUser;
  };

  size_t epoch = 0;
  std::string sources;
  size_t seeds = 0;  // How many `seen_by_seeds` stands for.
  size_t thinned = 0;
  std::vector<uint64_t> seen;
  std::vector<uint64_t> seen_by_seeds;
  std::vector<Entry> entries;
  Effort effort;
};

void WriteProgress(const Path& file, const StoredProgress& progress);

// Nothing, and a warning, if it is damaged or its bitmaps do not have `words` words.
std::optional<StoredProgress> ReadProgress(const Path& file, size_t words,
                                           const Messages& messages);

}  // namespace dxp::state
