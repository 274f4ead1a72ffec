#pragma once

// Status lines in libFuzzer's shape, at a rate that a person can read.

#include "fuzzer/search/campaign.h"

namespace dxp {

class Status {
 public:
  explicit Status(const Campaign& campaign);

  // `event` is INITED, NEW, pulse or DONE.
  void Print(std::string_view event);

  // Prints NEW or pulse, if it is time for a line.
  void Update(bool progress);

  void Announce(const SavedFinding& saved);

 private:
  const Campaign& campaign_;
  bool terminal_;
  double printed_at_ = 0;
  bool news_ = false;
  size_t announced_ = 0;
};

}  // namespace dxp
