// What one process has loaded. The campaign is a dry one, since libFuzzer writes the corpus: it
// gives the mutators their seeds, and the features their meaning.
#pragma once

#include "fuzzer/engine/accuracy.h"
#include "fuzzer/engine/campaign.h"
#include "fuzzer/libfuzzer/preprocess.h"
#include "fuzzer/libfuzzer/shared_findings.h"
#include "fuzzer/libfuzzer/units.h"
#include "fuzzer/supervise/watchdog.h"

namespace dxp::libfuzzer {

enum class Mode {
  kFuzz,
  kReplay,  // Every finding is a crash, and nothing is written.
  kMerge,   // Inputs are measured, and not judged.
};

struct Arguments {
  config::RunConfig run;
  bool print_coverage = false;
  Mode mode = Mode::kFuzz;
  bool keep_going = false;
  bool inherited = false;                    // Whether libFuzzer started this process.
  std::map<std::string, std::string> flags;  // libFuzzer's, by name.

  bool Has(const std::string& flag) const { return flags.contains(flag) && flags.at(flag) != "0"; }
};

struct Session {
  // Throws an InputError.
  Session(Arguments given, const Preprocess& preprocess);

  // The seed of the campaign that has this root, or null if it is not searched.
  Seed* Find(const Root& root);

  const Arguments arguments;
  const config::RunConfig dry;
  std::unique_ptr<supervise::Watchdog> watchdog;
  const bool has_preprocess;
  bool preprocessing = false;  // Whether the user's code runs before the models.
  Harness harness;
  std::optional<Units> units;
  std::optional<engine::Campaign> campaign;
  std::optional<SharedFindings> findings;  // Only for Mode::kFuzz.

 private:
  void TakeInSeeds(engine::TrueLabel true_label);
};

}  // namespace dxp::libfuzzer
