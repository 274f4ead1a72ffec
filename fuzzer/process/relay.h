#pragma once

// Turns the output of -fork's workers into that of one run.

#include <array>
#include <map>
#include <set>
#include <string>

namespace dxp {

class Relay {
 public:
  Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  // Where the workers write. Each line is one write, so theirs do not mix.
  int descriptor() const { return pipe_[1]; }

  // Prints the notes, errors and findings that have come, each once, and takes in the figures.
  void Pass();

  // The largest that any worker has given for "cov", "seeds_split" and so on. Workers learn of each
  // other's findings and coverage, so whichever knows most is right.
  size_t Figure(const std::string& name) const;

  // The COVERAGE and LAYER lines of the last worker to end.
  void PrintCoverage() const;

 private:
  void Take(const std::string& line);

  std::array<int, 2> pipe_{};
  std::string pending_;
  std::set<std::string> said_;
  std::map<std::string, size_t> figures_;
  std::vector<std::string> coverage_;
};

}  // namespace dxp
