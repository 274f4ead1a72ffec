// The things that the program can be asked to do. Each returns the exit code, and throws an
// InputError for bad usage or input.
#pragma once

#include "fuzzer/cli/flags.h"

namespace dxp::inline cli {

// Chooses among the others by the options.
int RunCommand(const Options& options);

// Runs a campaign in this process, or with -fork or -jobs in workers.
int Fuzz(const Options& options);
int Replay(const Options& options);
int InspectModels(const Options& options);
int InitHarness(const Options& options);
int MinimizeArtifacts(const Options& options);

// Explains, reports on and exports the artifacts named, or else those under the artifact prefix.
int Triage(Options options);
bool WantsTriage(const Options& options);
// Throws now what Triage would throw about its outputs.
void CheckTriage(const Options& options);

int Mend(const Options& options);
int Gate(const Options& options);
int Merge(const Options& options);
int ShowStatus(const Options& options);

// Lays out the demo, and returns the options that fuzz it.
Options PrepareDemo(Options options);

// Makes the folder of a file that -flag names, or the folder itself if `path` ends with a slash.
// Throws an InputError if it cannot be written, or if it is or would become one of the inputs.
void PrepareOutput(const Options& options, const std::string& flag, const Path& path);

// The same for -export, if it is given.
void PrepareExport(const Options& options, const Space& space);

}  // namespace dxp::inline cli
