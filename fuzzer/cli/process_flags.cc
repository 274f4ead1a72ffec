#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> ProcessFlags() {
  constexpr size_t kMostProcesses = 1024;
  return {
      {"fork", "N",
       "Search in N worker processes, each on its part of the seeds. A model that crashes, hangs "
       "or runs out of memory yields a finding, and the campaign goes on.",
       Whole(&Options::fork, 0, kMostProcesses)},
      {"ignore_crashes", "1",
       "With -fork, 0 stops the search at a model's first crash. The crash fails the run either "
       "way.",
       Set(&Options::ignore_crashes, ReadSwitch)},
      {"ignore_timeouts", "1", "The same when one passes -timeout.",
       Set(&Options::ignore_timeouts, ReadSwitch)},
      {"ignore_ooms", "1", "The same when one passes -rss_limit_mb.",
       Set(&Options::ignore_ooms, ReadSwitch)},
      {"jobs", "N",
       "Run the campaign N times, each to its own limits and with its output in fuzz-JOB.log.",
       Whole(&Options::jobs)},
      {"workers", "N", "How many jobs run at once. The default is half the cores.",
       Whole(&Options::workers, 0, kMostProcesses)},
      {"merge", "0",
       "Add to the first folder the fewest inputs of the others that bring all their features. "
       "Artifact folders are joined whole.",
       Set(&Options::merge, ReadSwitch)},
      {"merge_control_file", "FILE",
       "Where a merge notes its progress. The default is in the target's .dxp folder.",
       Set(&Options::merge_control_file, ReadWord)},
      {"status", "0", "Show all shards of the campaign in the corpus or artifact folder named.",
       Set(&Options::status, ReadSwitch)},
  };
}

}  // namespace dxp
