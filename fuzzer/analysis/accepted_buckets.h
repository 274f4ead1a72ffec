#pragma once

// The file of accepted buckets, which people type. A line is a bucket and the reason:
//
//   disagreement:4:4,9   Fours and nines look alike to people too.
//   seed:*               The test set is checked elsewhere.

#include "corpus/base/files.h"

namespace dxp::analysis {

struct Acceptance {
  std::string pattern;  // A bucket, in which `*` stands for any text.
  std::string reason;
  std::string place;  // "file:line"

  bool Matches(const std::string& bucket) const;
};

// Throws an InputError that names the line.
std::vector<Acceptance> ReadAccepted(const Path& file, size_t models);

}  // namespace dxp::analysis
