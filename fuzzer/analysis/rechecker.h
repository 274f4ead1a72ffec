#pragma once

// Judges a stored finding on today's models. One that does not hold is fixed only if it was judged
// as it was found.

#include <mutex>

#include "corpus/base/json.h"
#include "fuzzer/config/harness_config.h"
#include "harnesses/harness.h"

namespace dxp::analysis {

struct Rechecked {
  enum class State {
    kNotJudged,
    kHolds,
    kFixed,
    kEnded,  // It holds only under preprocessing that version 0.2.0 got wrong.
  };

  Path file;
  std::string seed;
  std::string was;  // Its bucket in the log; empty if no log names it.
  State state = State::kNotJudged;
  std::string bucket;  // If it holds.
  float margin = 0;
  std::string answers;  // "a.onnx says 7, b.onnx says 2 (margin 3.14)"
  std::string doubt;    // Why it is not judged.
};

class Rechecker {
 public:
  // Both must outlive it.
  Rechecker(const config::HarnessConfig& config, const Harness& harness);

  // `then` is the artifact's line in the log, or null. Threads may call it at once.
  void Judge(const Input& input, const Json& then, Rechecked& one);

 private:
  struct Setting {
    Harness harness;
    Json provenance;
  };

  const Setting* AsRecorded(const Json& then, const Input& input, const Path& file);

  const config::HarnessConfig& config_;
  const Harness& harness_;
  Json provenance_;
  std::mutex mutex_;
  std::map<std::string, Setting> settings_;
};

}  // namespace dxp::analysis
