// libFuzzer cannot read a data set or scale a photograph. So it gets the seeds as units of ours,
// each with its name inside, from a temporary folder.
#pragma once

#include "corpus/base/files.h"
#include "corpus/base/input.h"

namespace dxp::libfuzzer {

class SeedFolder {
 public:
  SeedFolder();
  SeedFolder(const SeedFolder&) = delete;
  SeedFolder& operator=(const SeedFolder&) = delete;
  ~SeedFolder();

  void Write(const std::vector<RootPtr>& roots, const Space& space);

  Path units() const { return top_ / "seeds"; }
  Path list() const { return top_ / "list"; }  // For -seed_inputs=@FILE.
  size_t largest() const { return largest_; }

 private:
  Path top_;
  size_t largest_ = 0;
};

}  // namespace dxp::libfuzzer
