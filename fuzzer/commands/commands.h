#pragma once

// The things that the program can be asked to do. Each returns the exit code, and throws an
// InputError for bad usage or input.


namespace dxp {

// Chooses among the others by the options.
int RunCommand(const Options& options);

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

int Gate(const Options& options);
int Merge(const Options& options);
int ShowStatus(const Options& options);
int Supervise(const Options& options);
// Lays out the demo, and returns the options that fuzz it.
Options PrepareDemo(Options options);

}  // namespace dxp
