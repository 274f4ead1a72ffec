// What the first process prepares and prints before libFuzzer takes over, and after it is done.
#pragma once

#include "fuzzer/libfuzzer/session.h"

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

// What the first process says and settles before libFuzzer takes over, and after it is done.

class Launcher {
 public:
  // Throws an InputError if one of libFuzzer's limits leaves no room.
  explicit Launcher(Session& session);

  // libFuzzer's command line, after the program's name.
  std::vector<std::string> Words() const;

  // libFuzzer has read the seeds, and would leave them behind in a crash.
  void DropSeeds() { seeds_.reset(); }

  // Prints a summary, and returns the exit code for a run that libFuzzer ended with 0.
  int Finish();

 private:
  void OfferSeeds();
  void LimitMemory();

  Session& session_;
  std::map<std::string, std::string> flags_;
  std::vector<Path> paths_;
  std::optional<SeedFolder> seeds_;
  size_t found_before_ = 0;
};

}  // namespace dxp::libfuzzer
