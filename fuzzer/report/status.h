#pragma once

// Status lines in libFuzzer's shape, at a rate that a person can read.

#include "fuzzer/engine/checkpoints.h"

namespace dxp {

class Status {
 public:
  // Whatever a line says is recorded before it is printed.
  Status(const Campaign& campaign, Recorder& recorder);

  // `event` is INITED, NEW, pulse or DONE.
  void Print(std::string_view event);

  // Prints NEW or pulse, if it is time for a line.
  void Update(bool progress);

  void Announce(const SavedFinding& saved);

 private:
  const Campaign& campaign_;
  Recorder& recorder_;
  bool terminal_;
  double printed_at_ = 0;
  bool news_ = false;
  size_t announced_ = 0;
};

}  // namespace dxp
