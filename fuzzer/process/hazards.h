#pragma once

// The inputs that have ended a process, so that no later one runs them again. They are listed in
// PREFIX.hazards[.SHARD].jsonl, since the log of findings has caps. docs/formats.md has the fields.

#include "fuzzer/watch.h"

namespace dxp {

// What Watch::Bars knows an input by.
uint64_t HazardHash(const Input& input);

// The suspects while an input is judged together with its seed.
std::vector<Input> WithSeed(const Input& input);

struct Hazards {
  Watch::Perils perils;
  bool noise = false;  // Whether the inputs that are made up while the models load are fatal.
};

// Those of all shards that hold for these models under these settings and limits.
Hazards ReadHazards(const Options& options, uint64_t models);

// A null input stands for the made-up ones. `finding` says whether a runtime died of it.
void AddHazard(const Options& options, uint64_t models, Failure failure, const Input* input,
               bool finding);

// Says what the run leaves out, if anything.
void PrintHazards(const Options& options, const Hazards& hazards);

}  // namespace dxp
