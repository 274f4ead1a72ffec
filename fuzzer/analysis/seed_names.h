#pragma once

// The names of seeds, as lists of labels refer to them: by place, or by a file's name.

#include <optional>
#include <unordered_map>

#include "corpus/formats/csv.h"
#include "fuzzer/config/harness_config.h"
#include "harnesses/harness.h"

namespace dxp::analysis {

// "digits.idx#7" is row 7 of "digits.idx".
struct RowName {
  std::string file;
  size_t row = 0;
};
std::optional<RowName> AsRow(const std::string& name);

// A data set or a folder, with the names of all its seeds in order, whatever -max_seeds says.
struct SeedList {
  Path source;
  Cells names;
};

// Empty if the config names only artifacts. Throws an InputError.
std::vector<SeedList> ListSeeds(const config::SeedConfig& config, const Harness& harness,
                                const std::vector<Sample>& samples);

// The places of a list's names in the order that people count in: 2.png before 10.png. File names
// that all have one length, as padded numbers and hashes do, stay in the order of their text.
std::vector<size_t> NaturalOrder(const Cells& names);

// Finds a seed among names that may have more or fewer folders in front, or lack the extension.
class NameIndex {
 public:
  void Add(const std::string& name, size_t value);

  // The values of the names that fit best.
  std::vector<size_t> Find(const std::string& seed) const;

 private:
  // By the last part of the name; with the folders before it, as "/a/b/".
  std::unordered_multimap<std::string, std::pair<std::string, size_t>> entries_;
};

}  // namespace dxp::analysis
