// A unit is what libFuzzer handles: the bytes of a file with one input, without its name.
#pragma once

#include <cstdio>
#include <unordered_map>

#include "harnesses/harness.h"

namespace dxp::libfuzzer {

class Units {
 public:
  Units(const Harness& harness, const std::vector<Sample>& samples);

  // Nothing for bytes that are no input of this harness, or a seed that the run has left out.
  std::optional<Input> Read(std::string_view unit) const;

  // Every seed once, those inside mutants included.
  const std::vector<RootPtr>& roots() const { return roots_; }

  // The files that hold several inputs, and so are no units.
  const std::vector<Path>& data_sets() const { return data_sets_; }

  size_t largest_file() const { return largest_file_; }
  size_t mutant_bytes() const { return mutant_bytes_; }

 private:
  const Harness& harness_;
  std::vector<RootPtr> roots_;
  std::unordered_map<uint64_t, RootPtr> seed_files_;  // By the hash of their bytes.
  std::vector<Path> data_sets_;
  size_t largest_file_ = 0;
  size_t mutant_bytes_ = 0;
  std::unique_ptr<FILE, int (*)(FILE*)> scratch_;  // In memory, for the readers of files.
};

}  // namespace dxp::libfuzzer
