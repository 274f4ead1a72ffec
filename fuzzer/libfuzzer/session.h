// What one process has loaded. The campaign is a dry one, since libFuzzer writes the corpus: it
// gives the mutators their seeds, and the features their meaning.
#pragma once

#include "fuzzer/dxp_libfuzzer.h"
#include "fuzzer/libfuzzer/arguments.h"
#include "fuzzer/libfuzzer/recorder.h"
#include "fuzzer/libfuzzer/units.h"
#include "fuzzer/engine/campaign.h"

namespace dxp::libfuzzer {

struct Session {
  // Throws an InputError.
  Session(Arguments given, const Preprocess& preprocess);

  // The seed of the campaign that has this root, or null if it is not searched.
  Seed* Find(const Root& root);

  const Arguments arguments;
  const Options dry;
  std::unique_ptr<Watch> watch;
  const bool has_preprocess;
  bool preprocessing = false;  // Whether the user's code runs before the models.
  Harness harness;
  std::optional<Units> units;
  std::optional<Campaign> campaign;
  std::optional<Recorder> recorder;  // Only for Mode::kFuzz.

 private:
  void TakeInSeeds(const Path& folder, size_t batch);
};

}  // namespace dxp::libfuzzer
